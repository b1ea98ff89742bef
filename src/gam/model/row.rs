//! One row, for predictions that allocate nothing.

use crate::Result;
use crate::error::{check_length, check_values};
use crate::loss::Link;
use crate::table::{Column, Offsets, Values, check_exposure};

/// One cell of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// The value of a numeric feature. It must be finite.
    Number(f64),
    /// The level of a categorical feature.
    Level(&'a str),
    /// No value.
    Missing,
}

impl<'a> Value<'a> {
    #[inline]
    pub(super) fn of(column: &'a Column, row: usize) -> Self {
        match &column.values {
            Values::Categorical(categories) => categories.get(row).into(),
            Values::Numeric(numbers) => match numbers.get(row) {
                x if x.is_nan() && numbers.nan_is_missing => Self::Missing,
                x => Self::Number(x),
            },
        }
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(level: &'a str) -> Self {
        Self::Level(level)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

/// One value for each of a model's [`inputs`](super::Model::inputs), in their order.
///
/// A reference to a slice, array or `Vec` of numbers or of [`Value`]s converts into a row.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    cells: Cells<'a>,
    offset: Option<f64>,
    exposure: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
enum Cells<'a> {
    Numbers(&'a [f64]),
    Values(&'a [Value<'a>]),
}

impl<'a> Row<'a> {
    /// The row of these numbers or values.
    pub fn new(cells: impl Into<Self>) -> Self {
        cells.into()
    }

    /// Sets the offset, on the link scale.
    #[must_use]
    pub fn offset(self, offset: f64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Sets the exposure.
    #[must_use]
    pub fn exposure(self, exposure: f64) -> Self {
        Self { exposure: Some(exposure), ..self }
    }

    #[inline]
    pub(super) fn get(&self, input: usize) -> Value<'a> {
        match self.cells {
            Cells::Numbers(numbers) => Value::Number(numbers[input]),
            Cells::Values(values) => values[input],
        }
    }

    pub(super) fn check_length(&self, n_inputs: usize) -> Result<()> {
        let found = match self.cells {
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Values(values) => values.len(),
        };
        check_length("the row", n_inputs, found)
    }

    /// The offset plus the logarithm of the exposure, checked against what the model needs.
    pub(super) fn total_offset(&self, needed: Offsets, link: Link) -> Result<Option<f64>> {
        needed.require(Offsets {
            offset: self.offset.is_some(),
            exposure: self.exposure.is_some(),
        })?;
        check_values("the offset", "finite", self.offset.as_slice(), |_| true)?;
        let Some(exposure) = self.exposure else { return Ok(self.offset) };
        check_exposure(link, &[exposure])?;
        Ok(Some(exposure.ln() + self.offset.unwrap_or(0.0)))
    }
}

macro_rules! row_from {
    ($cell:ty, $variant:ident) => {
        impl<'a> From<&'a [$cell]> for Row<'a> {
            fn from(cells: &'a [$cell]) -> Self {
                Self { cells: Cells::$variant(cells), offset: None, exposure: None }
            }
        }

        impl<'a, const N: usize> From<&'a [$cell; N]> for Row<'a> {
            fn from(cells: &'a [$cell; N]) -> Self {
                cells.as_slice().into()
            }
        }

        impl<'a> From<&'a Vec<$cell>> for Row<'a> {
            fn from(cells: &'a Vec<$cell>) -> Self {
                cells.as_slice().into()
            }
        }
    };
}

row_from!(f64, Numbers);
row_from!(Value<'a>, Values);

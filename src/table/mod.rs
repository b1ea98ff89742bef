//! The features of a fit or a prediction: named numeric and categorical columns.

mod column;
mod convert;

use std::borrow::Cow;
use std::collections::HashMap;

pub(crate) use column::{Categories, Column, Numbers, Values};
pub use convert::AsTable;

use crate::error::{check_length, check_values};
use crate::loss::Link;
use crate::{Error, Result, limits};

/// Named numeric and categorical columns of one length, with an optional offset and exposure.
///
/// Numbers are borrowed, not copied. Building a table cannot fail: the call that uses it checks
/// it. A model finds its columns by name, so their order is free and extra ones are ignored.
/// Matrices have no names: their columns are called `x0`, `x1`, … and are matched by position.
///
/// ```
/// use saturating_splines::Table;
///
/// let age = [31.0, 58.0, 44.0];
/// let table = Table::new()
///     .numeric("age", &age)
///     .numeric_with_missing("income", vec![41.5, f64::NAN, 77.0])
///     .categorical("region", ["north", "south", "north"]);
/// assert_eq!((table.n_rows(), table.n_columns()), (3, 3));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Table<'a> {
    columns: Vec<Column<'a>>,
    offset: Option<Cow<'a, [f64]>>,
    exposure: Option<Cow<'a, [f64]>>,
    /// The rows of a matrix, which has some even without columns. `None` for named columns.
    matrix_rows: Option<usize>,
}

impl<'a> Table<'a> {
    /// A table without columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Unnamed numeric columns, from `data` that holds one row after another.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless `n_columns` is positive and divides the length.
    pub fn from_row_major(data: &'a [f64], n_columns: usize) -> Result<Self> {
        let n_rows = whole_rows(data, n_columns)?;
        Ok(Self::from_strided(data, (n_rows, n_columns), (n_columns, 1)))
    }

    /// Unnamed numeric columns, from `data` that holds one column after another.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless `n_columns` is positive and divides the length.
    pub fn from_column_major(data: &'a [f64], n_columns: usize) -> Result<Self> {
        let n_rows = whole_rows(data, n_columns)?;
        Ok(Self::from_strided(data, (n_rows, n_columns), (1, n_rows)))
    }

    fn from_strided(data: &'a [f64], shape: (usize, usize), strides: (usize, usize)) -> Self {
        let column = |index: usize| {
            let start = (index * strides.1).min(data.len());
            Numbers::strided(&data[start..], shape.0, strides.0)
        };
        Self::from_unnamed(shape.0, (0..shape.1).map(column))
    }

    fn from_unnamed(n_rows: usize, columns: impl Iterator<Item = Numbers<'a>>) -> Self {
        let name = |(index, numbers)| Column {
            name: format!("x{index}"),
            values: Values::Numeric(numbers),
        };
        let columns = columns.enumerate().map(name).collect();
        Self { columns, matrix_rows: Some(n_rows), ..Self::default() }
    }

    /// Adds a numeric column, in which NaN is an error.
    #[must_use]
    pub fn numeric(self, name: impl Into<String>, values: impl Into<Cow<'a, [f64]>>) -> Self {
        self.with(name.into(), Values::Numeric(Numbers::new(values.into(), false)))
    }

    /// Adds a numeric column, in which NaN means that the value is missing.
    #[must_use]
    pub fn numeric_with_missing(
        self,
        name: impl Into<String>,
        values: impl Into<Cow<'a, [f64]>>,
    ) -> Self {
        self.with(name.into(), Values::Numeric(Numbers::new(values.into(), true)))
    }

    /// Adds a categorical column. Each distinct text is a level.
    #[must_use]
    pub fn categorical(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        self.categorical_with_missing(name, values.into_iter().map(Some))
    }

    /// Adds a categorical column, in which `None` means that the value is missing.
    #[must_use]
    pub fn categorical_with_missing<S: AsRef<str>>(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = Option<S>>,
    ) -> Self {
        self.with(name.into(), Values::Categorical(Categories::new(values)))
    }

    /// Sets a known part of each row's η, on the link scale. A model that was trained with an
    /// offset refuses to predict without one.
    #[must_use]
    pub fn offset(self, values: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { offset: Some(values.into()), ..self }
    }

    /// Sets each row's positive exposure, which multiplies the mean of a model with a log link.
    /// A model that was trained with an exposure refuses to predict without one.
    #[must_use]
    pub fn exposure(self, values: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { exposure: Some(values.into()), ..self }
    }

    fn with(mut self, name: String, values: Values<'a>) -> Self {
        self.columns.push(Column { name, values });
        self.matrix_rows = None;
        self
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.known_rows().unwrap_or(0)
    }

    /// The number of columns, not counting the offset and the exposure.
    pub fn n_columns(&self) -> usize {
        self.columns.len()
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// `None` for a table that holds nothing at all, which suits a target of any length.
    pub(crate) fn known_rows(&self) -> Option<usize> {
        let extra = self.offset.as_ref().or(self.exposure.as_ref());
        (self.columns.first().map(Column::len)).or(self.matrix_rows).or(extra.map(|v| v.len()))
    }

    pub(crate) fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// Checks lengths, names and limits. [`Column::check`] checks the values.
    pub(crate) fn check_shape(&self) -> Result<()> {
        let n_rows = self.n_rows();
        limits::check("the number of rows", n_rows, limits::MAX_ROWS)?;
        limits::check("the number of columns", self.columns.len(), limits::MAX_COLUMNS)?;
        if let Some(column) = self.columns.iter().find(|column| column.len() != n_rows) {
            check_length(&column.label(), n_rows, column.len())?;
        }
        for (what, values) in [("the offset", &self.offset), ("the exposure", &self.exposure)] {
            check_length(what, n_rows, values.as_ref().map_or(n_rows, |values| values.len()))?;
        }
        let mut seen = std::collections::HashSet::with_capacity(self.columns.len());
        match self.names().find(|&name| !seen.insert(name)) {
            Some(name) => Err(Error::DuplicateColumn { column: name.to_owned() }),
            None => Ok(()),
        }
    }

    /// Checks the shape, and finds the columns at positions `used` among a model's `names`.
    pub(crate) fn select(
        &self,
        names: &[impl AsRef<str>],
        used: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<&Column<'a>>> {
        self.check_shape()?;
        if self.matrix_rows.is_some() {
            check_length("a row of the matrix", names.len(), self.columns.len())?;
            return Ok(used.into_iter().map(|index| &self.columns[index]).collect());
        }
        let by_name: HashMap<&str, &Column> = self.names().zip(&self.columns).collect();
        let find = |index: usize| {
            let name = names[index].as_ref();
            by_name.get(name).copied().ok_or_else(|| Error::UnknownColumn { column: name.into() })
        };
        used.into_iter().map(find).collect()
    }

    /// Which of the offset and the exposure this table has.
    pub(crate) fn offsets(&self) -> Offsets {
        Offsets { offset: self.offset.is_some(), exposure: self.exposure.is_some() }
    }

    /// The offset plus the logarithm of the exposure, checked. Call after `check_shape`.
    pub(crate) fn total_offset(&self, link: Link) -> Result<Option<Cow<'_, [f64]>>> {
        if let Some(offset) = &self.offset {
            check_values("the offset", "finite", offset, |_| true)?;
        }
        let Some(exposure) = &self.exposure else {
            return Ok(self.offset.as_deref().map(Cow::Borrowed));
        };
        check_exposure(link, exposure)?;
        let mut total: Vec<f64> = exposure.iter().map(|exposure| exposure.ln()).collect();
        if let Some(offset) = &self.offset {
            total.iter_mut().zip(offset.iter()).for_each(|(total, offset)| *total += offset);
        }
        Ok(Some(total.into()))
    }
}

/// Which of the offset and the exposure a table has, or a model was trained with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Offsets {
    pub(crate) offset: bool,
    pub(crate) exposure: bool,
}

impl Offsets {
    /// Refuses to predict without something that training had. The reverse is meaningful.
    pub(crate) fn require(self, given: Self) -> Result<()> {
        if self.offset && !given.offset {
            return Err(Error::OffsetNeeded { what: "an offset" });
        }
        if self.exposure && !given.exposure {
            return Err(Error::OffsetNeeded { what: "an exposure" });
        }
        Ok(())
    }
}

pub(crate) fn check_exposure(link: Link, exposure: &[f64]) -> Result<()> {
    if link != Link::Log {
        return Err(Error::Unsupported { what: "an exposure without a log link".into() });
    }
    check_values("the exposure", "finite and positive", exposure, |value| value > 0.0)
}

fn whole_rows(data: &[f64], n_columns: usize) -> Result<usize> {
    let divides = n_columns > 0 && data.len().is_multiple_of(n_columns);
    let expected = "a positive divisor of the data's length";
    crate::error::check_parameter("n_columns", expected, n_columns as f64, divides)?;
    limits::check("the number of columns", n_columns, limits::MAX_COLUMNS)?;
    Ok(data.len() / n_columns)
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    fn numbers(table: &Table) -> Vec<Vec<f64>> {
        table.columns().iter().map(|c| c.numbers().unwrap().gather(None).into_owned()).collect()
    }

    #[test]
    fn every_layout_gives_the_same_columns() {
        let by_rows = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        let expected = [[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]];
        let matrix = DMatrix::from_row_slice(3, 2, &by_rows);
        assert_eq!(numbers(&Table::from_row_major(&by_rows, 2).unwrap()), expected);
        assert_eq!(numbers(&Table::from_column_major(matrix.as_slice(), 2).unwrap()), expected);
        assert_eq!(numbers(&matrix.as_table()), expected);
        assert_eq!(numbers(&matrix.rows(1, 2).as_table()), [[3.0, 5.0], [4.0, 6.0]]);
        assert_eq!(numbers(&matrix.rows_with_step(0, 2, 1).as_table()), [[1.0, 5.0], [2.0, 6.0]]);
        assert!(Table::from_row_major(&by_rows, 4).is_err());
        assert_eq!(Table::from_row_major(&[], 3).unwrap().n_rows(), 0);
    }

    #[test]
    fn faults_name_their_column() {
        let message = |table: Table| table.check_shape().unwrap_err().to_string();
        let table = Table::new().numeric("a", &[1.0, f64::NAN]);
        assert!(message(table.clone().numeric("b", &[1.0])).contains("column `b` has length 1"));
        assert!(message(table.clone().categorical("a", ["x", "y"])).contains("`a`"));
        let error = table.columns()[0].check().unwrap_err().to_string();
        assert!(error.contains("`a`") && error.contains("row 1"), "{error}");
    }
}

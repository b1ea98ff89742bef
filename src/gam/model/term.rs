//! One feature's part of a model.

use super::Value;
use crate::measure::Spline;
use crate::table::{Column, Values};
use crate::{Error, Result};

/// What one feature adds to η.
///
/// A term with a spline is centred: its weighted mean over the training rows is zero. Other terms
/// are not, so that most levels, and any that training did not see, add exactly zero.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Term {
    pub(super) name: String,
    /// The position among the model's inputs.
    pub(super) input: usize,
    pub(super) importance: f64,
    pub(super) missing: Option<f64>,
    pub(super) effect: Effect,
}

/// A term's function of the values that are present.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Effect {
    /// The function of a numeric feature.
    Curve(Curve),
    /// Every level that training saw, in the order of their bytes.
    Levels(Vec<Level>),
}

/// A function of a numeric feature, in the feature's own units.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Curve {
    /// The spline, or `None` for zero.
    pub spline: Option<Spline>,
    /// Ascending pairs of a value and what is added to the spline at exactly that value.
    pub spikes: Vec<(f64, f64)>,
    /// The lowest and the highest training value.
    pub range: (f64, f64),
    /// Up to 64 evenly spaced quantiles of the training values.
    pub rug: Vec<f64>,
}

/// One level of a categorical feature.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Level {
    /// Its text.
    pub name: String,
    /// What it adds to η.
    pub effect: f64,
    /// Its share of the training weight.
    pub share: f64,
}

impl Curve {
    /// The function at `x`.
    #[inline]
    pub fn value(&self, x: f64) -> f64 {
        let smooth = self.spline.as_ref().map_or(0.0, |spline| spline.value(x));
        match self.spikes.get(self.spikes.partition_point(|spike| spike.0 < x)) {
            Some(&(at, extra)) if at == x => smooth + extra,
            _ => smooth,
        }
    }

    /// The spline's knots, in ascending order.
    pub fn knots(&self) -> &[f64] {
        self.spline.as_ref().map_or(&[], Spline::knots)
    }
}

impl Term {
    /// The name of the feature.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The weighted standard deviation of the term over the training rows, on the link scale.
    pub fn importance(&self) -> f64 {
        self.importance
    }

    /// The function of the values that are present.
    pub fn effect(&self) -> &Effect {
        &self.effect
    }

    /// What a missing value adds. `None` if training had none, and then one is an error.
    pub fn missing(&self) -> Option<f64> {
        self.missing
    }

    /// The knots of a numeric term, in ascending order.
    pub fn knots(&self) -> &[f64] {
        match &self.effect {
            Effect::Curve(curve) => curve.knots(),
            Effect::Levels(_) => &[],
        }
    }

    /// The term at each of its [`knots`](Self::knots).
    pub fn values(&self) -> Vec<f64> {
        match &self.effect {
            Effect::Curve(curve) => curve.knots().iter().map(|&knot| curve.value(knot)).collect(),
            Effect::Levels(_) => Vec::new(),
        }
    }

    /// The number of knots and spikes, or of levels with an effect.
    pub fn size(&self) -> usize {
        match &self.effect {
            Effect::Curve(curve) => curve.knots().len() + curve.spikes.len(),
            Effect::Levels(levels) => levels.iter().filter(|level| level.effect != 0.0).count(),
        }
    }

    /// What the term adds to η at this value.
    ///
    /// # Errors
    /// [`Error::ColumnType`], [`Error::UnexpectedMissing`], or [`Error::InvalidValue`] for a
    /// number that is not finite.
    pub fn value<'v>(&self, value: impl Into<Value<'v>>) -> Result<f64> {
        self.value_in_row(value.into(), 0)
    }

    #[inline]
    pub(super) fn value_in_row(&self, value: Value, row: usize) -> Result<f64> {
        let effect = match (&self.effect, value) {
            (Effect::Curve(curve), Value::Number(x)) => x.is_finite().then(|| curve.value(x)),
            (Effect::Levels(levels), Value::Level(name)) => Some(level_effect(levels, name)),
            (_, Value::Missing) => self.missing,
            _ => None,
        };
        effect.ok_or_else(|| refusal(&self.name, self.is_categorical(), value, row))
    }

    pub(super) fn is_categorical(&self) -> bool {
        matches!(self.effect, Effect::Levels(_))
    }

    /// Pairs the term with a table's column, which must be of its kind.
    pub(super) fn bind<'a>(&'a self, column: &'a Column<'a>) -> Result<Bound<'a>> {
        let by_code = match &self.effect {
            Effect::Curve(_) => column.numbers().map(|_| Vec::new())?,
            Effect::Levels(levels) => {
                let effect = |name: &String| level_effect(levels, name);
                column.categories()?.levels.iter().map(effect).collect()
            }
        };
        Ok(Bound { term: self, column, by_code })
    }
}

fn level_effect(levels: &[Level], name: &str) -> f64 {
    let found = levels.binary_search_by(|level| level.name.as_str().cmp(name));
    found.map_or(0.0, |at| levels[at].effect)
}

/// Why a model cannot use a value.
#[cold]
pub(super) fn refusal(name: &str, categorical: bool, value: Value, row: usize) -> Error {
    let column = name.to_owned();
    match value {
        Value::Missing => Error::UnexpectedMissing { column, row },
        Value::Level(_) => Error::ColumnType { column, expected: "numeric" },
        Value::Number(_) if categorical => Error::ColumnType { column, expected: "categorical" },
        Value::Number(value) => {
            Error::InvalidValue { what: format!("column `{name}`"), row, expected: "finite", value }
        }
    }
}

/// A term with the column that it reads.
pub(super) struct Bound<'a> {
    term: &'a Term,
    column: &'a Column<'a>,
    /// The effect of each of the table's levels.
    by_code: Vec<f64>,
}

impl Bound<'_> {
    /// Adds the term to the `sums` of the rows from `start` on.
    pub(super) fn add_to(
        &self,
        start: usize,
        sums: &mut [f64],
        buffer: &mut Vec<f64>,
    ) -> Result<()> {
        let rows = start..start + sums.len();
        if let (Values::Numeric(numbers), Effect::Curve(curve)) =
            (&self.column.values, &self.term.effect)
            && let (Some(spline), []) = (&curve.spline, curve.spikes.as_slice())
        {
            let xs = numbers.block(rows.clone(), buffer);
            if xs.iter().fold(true, |finite, x| finite & x.is_finite()) {
                spline.add_to(xs, sums);
                return Ok(());
            }
        }
        for (row, sum) in rows.zip(sums) {
            let known = match &self.column.values {
                Values::Categorical(levels) => self.by_code.get(levels.codes[row] as usize),
                Values::Numeric(_) => None,
            };
            *sum += match known {
                Some(&effect) => effect,
                None => self.term.value_in_row(Value::of(self.column, row), row)?,
            };
        }
        Ok(())
    }
}

//! A table's columns as numeric features: values, and indicators of levels and of missing cells.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::error::check_values;
use crate::loss::Loss;
use crate::prox::engine::Problem;
use crate::table::{Categories, Column, Values};
use crate::target::{Observations, gather};
use crate::{Error, Result, Table, limits, simd};

/// How one column becomes features: its value or one indicator for each level, and then an
/// indicator of missing cells if training had any.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Input {
    pub(super) name: String,
    /// Sorted. `None` for a numeric column.
    pub(super) levels: Option<Vec<String>>,
    pub(super) has_missing: bool,
}

impl Input {
    /// Learns the encoding from `rows`, or all rows.
    fn new(column: &Column, rows: Option<&[u32]>) -> Result<Self> {
        let (levels, has_missing) = match &column.values {
            // Plain numbers are checked by the pass that standardises them.
            Values::Numeric(numbers) if !numbers.nan_is_missing && rows.is_none() => (None, false),
            Values::Numeric(numbers) => {
                column.check()?;
                (None, numbers.gather(rows).iter().any(|value| value.is_nan()))
            }
            Values::Categorical(Categories { levels, codes }) => {
                column.check()?;
                let mut seen = vec![false; levels.len() + 1];
                gather(codes, rows).into_iter().for_each(|code| seen[code as usize] = true);
                let present = levels.iter().zip(&seen).filter(|(_, seen)| **seen);
                (Some(present.map(|(level, _)| level.clone()).collect()), seen[levels.len()])
            }
        };
        Ok(Self { name: column.name.clone(), levels, has_missing })
    }

    pub(super) fn width(&self) -> usize {
        self.levels.as_ref().map_or(1, Vec::len) + usize::from(self.has_missing)
    }

    pub(super) fn feature_name(&self, feature: usize) -> String {
        match self.levels.as_ref().and_then(|levels| levels.get(feature)) {
            Some(level) => format!("{}={level}", self.name),
            None if self.levels.is_none() && feature == 0 => self.name.clone(),
            None => format!("{} (missing)", self.name),
        }
    }

    /// One of the features, on `rows` or all rows. A missing number is 0.
    pub(super) fn feature<'a>(
        &self,
        column: &'a Column,
        feature: usize,
        rows: Option<&[u32]>,
    ) -> Result<Cow<'a, [f64]>> {
        let Some(known) = &self.levels else {
            let values = column.numbers()?.gather(rows);
            return Ok(match feature {
                0 if !self.has_missing => values,
                0 => values.iter().map(|&x| if x.is_nan() { 0.0 } else { x }).collect(),
                _ => values.iter().map(|x| f64::from(x.is_nan())).collect(),
            });
        };
        let Categories { levels, codes } = column.categories()?;
        let code = known.get(feature).map_or(Some(levels.len()), |l| levels.binary_search(l).ok());
        Ok(gather(codes, rows).into_iter().map(|c| f64::from(Some(c as usize) == code)).collect())
    }

    /// Checks a column that is to be predicted from.
    pub(super) fn check(&self, column: &Column) -> Result<()> {
        let missing = if self.levels.is_some() {
            let Categories { levels, codes } = column.categories()?;
            codes.iter().position(|&code| code as usize == levels.len())
        } else {
            column.check()?;
            column.numbers()?.iter().position(f64::is_nan)
        };
        match missing.filter(|_| !self.has_missing) {
            Some(row) => Err(Error::UnexpectedMissing { column: self.name.clone(), row }),
            None => Ok(()),
        }
    }
}

/// The features of each input.
pub(super) fn spans(inputs: &[Input]) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |input: &Input| {
        end += input.width();
        end - input.width()..end
    };
    inputs.iter().map(next).collect()
}

/// The input that a feature comes from.
pub(super) fn input_of(spans: &[Range<usize>], feature: usize) -> usize {
    spans.partition_point(|span| span.end <= feature)
}

/// A table's features, on the rows that have a positive weight.
pub(super) struct Encoded<'a> {
    pub(super) inputs: Vec<Input>,
    pub(super) spans: Vec<Range<usize>>,
    features: Vec<Cow<'a, [f64]>>,
}

/// For a numeric column with missing cells: its first feature, and the value that fills them.
pub(super) type Fill = (usize, f64);

impl<'a> Encoded<'a> {
    /// Refuses indicators that would be too large with a copy for each of `n_folds`.
    pub(super) fn new(
        table: &'a Table,
        observations: &Observations,
        n_folds: usize,
    ) -> Result<Self> {
        let rows = observations.kept.as_deref();
        let inputs = table.columns().iter().map(|column| Input::new(column, rows));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let levels: usize = inputs.iter().flat_map(|input| &input.levels).map(Vec::len).sum();
        let cells = levels.saturating_mul(observations.len()).saturating_mul(n_folds + 1);
        let what = format!("rows times {levels} categorical levels times (1 + {n_folds} folds)");
        limits::check(&what, cells, limits::MAX_INDICATOR_CELLS)?;
        let columns = inputs.iter().zip(table.columns());
        let features = columns
            .flat_map(|(input, column)| (0..input.width()).map(|k| input.feature(column, k, rows)))
            .collect::<Result<_>>()?;
        Ok(Self { spans: spans(&inputs), inputs, features })
    }

    pub(super) fn n_features(&self) -> usize {
        self.features.len()
    }

    /// The features on `rows`, or all rows.
    pub(super) fn features(&self, rows: Option<&[u32]>) -> Vec<Cow<'_, [f64]>> {
        let on_rows = |values| rows.map_or(Cow::Borrowed(values), |_| gather(values, rows).into());
        self.features.iter().map(|values| on_rows(&**values)).collect()
    }

    /// The problem on `rows`, or all rows, of which `observations` are. Missing numbers are
    /// filled with the mean of those rows, so that the fit does not depend on a column's origin.
    pub(super) fn problem(
        &self,
        loss: Arc<dyn Loss>,
        observations: &Observations,
        rows: Option<&[u32]>,
        standardize: bool,
    ) -> Result<(Problem<'_>, Vec<Fill>)> {
        let n = observations.len();
        let weights = observations.weights.as_ref().map_or_else(
            || vec![1.0 / n as f64; n],
            |weights| {
                let total = simd::sum(weights);
                weights.iter().map(|weight| weight / total).collect()
            },
        );
        let mut features = self.features(rows);
        let mut fills = Vec::new();
        for (input, span) in self.inputs.iter().zip(&self.spans) {
            if let (None, [values, missing]) = (&input.levels, &mut features[span.clone()]) {
                fills.push((span.start, fill(values.to_mut(), missing, &weights)));
            }
        }
        let offset = observations.offset.clone().unwrap_or_else(|| vec![0.0; n]);
        let problem =
            Problem::new(loss, features, (observations.y.clone(), weights, offset), standardize);
        Ok((problem.map_err(|feature| self.fault(feature))?, fills))
    }

    /// Why a feature could not be standardised.
    fn fault(&self, feature: usize) -> Error {
        let what = format!("column `{}`", self.inputs[input_of(&self.spans, feature)].name);
        let not_finite = check_values(&what, "finite", &self.features[feature], |_| true).err();
        not_finite.unwrap_or(Error::Overflow { what: format!("the spread of {what}") })
    }
}

/// Sets the `missing` values to the weighted mean of the others, and returns that.
fn fill(values: &mut [f64], missing: &[f64], weights: &[f64]) -> f64 {
    let present = || (0..values.len()).filter(|&row| missing[row] == 0.0);
    let first = present().next().map_or(0.0, |row| values[row]);
    let total = present().map(|row| weights[row]).sum::<f64>().max(f64::MIN_POSITIVE);
    let mean =
        first + present().map(|row| weights[row] / total * (values[row] - first)).sum::<f64>();
    values
        .iter_mut()
        .zip(missing)
        .filter(|(_, missing)| **missing != 0.0)
        .for_each(|(x, _)| *x = mean);
    mean
}

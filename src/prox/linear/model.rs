//! A fitted linear model: its coefficients, its predictions and its saved form.

use std::borrow::Cow;
use std::ops::Range;

use super::encoding::{Input, input_of, spans};
use crate::loss::Link;
use crate::table::Offsets;
use crate::{AsTable, Error, Result, Status, Tuning, simd};

/// How near to optimal one fit is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Certificate {
    /// The penalty's multiplier λ.
    pub lambda: f64,
    /// The weighted mean loss on the training rows.
    pub loss: f64,
    /// The loss plus λ times the penalty.
    pub objective: f64,
    /// The duality gap: the objective is at most this far above its minimum. Unpenalised
    /// coefficients are solved to rounding by Newton's method, and add nothing unless that fails.
    pub gap: f64,
    /// Why the solver stopped.
    pub status: Status,
    /// The Newton or gradient steps taken on penalised coefficients.
    pub iterations: usize,
}

/// What all the models of a path share.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Schema {
    pub(super) loss: String,
    pub(super) link: Link,
    pub(super) penalty: String,
    pub(super) classes: Vec<String>,
    pub(super) offsets: Offsets,
    pub(super) n_rows: usize,
    pub(super) inputs: Vec<Input>,
}

impl Schema {
    pub(super) fn feature_names(&self) -> impl Iterator<Item = String> {
        self.inputs.iter().flat_map(|input| (0..input.width()).map(|k| input.feature_name(k)))
    }

    pub(super) fn n_features(&self) -> usize {
        self.inputs.iter().map(Input::width).sum()
    }
}

/// The solution at one λ.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Fit {
    pub(super) intercept: f64,
    /// (feature, coefficient) for those in the model, by ascending feature.
    pub(super) coefficients: Vec<(usize, f64)>,
    pub(super) certificate: Certificate,
}

impl Fit {
    /// The columns in the model.
    pub(super) fn inputs(&self, spans: &[Range<usize>]) -> Vec<usize> {
        let mut inputs: Vec<_> =
            self.coefficients.iter().map(|&(j, _)| input_of(spans, j)).collect();
        inputs.dedup();
        inputs
    }

    /// The predictions, without an offset, on the `n_rows` rows of encoded `features`.
    pub(super) fn predict(&self, features: &[Cow<[f64]>], n_rows: usize) -> Vec<f64> {
        let mut eta = vec![self.intercept; n_rows];
        simd::vectorized(
            #[inline(always)]
            || {
                for &(j, coefficient) in &self.coefficients {
                    simd::axpy(coefficient, &features[j], &mut eta);
                }
            },
        );
        eta
    }

    pub(super) fn coefficient(&self, feature: usize) -> f64 {
        let found = self.coefficients.binary_search_by_key(&feature, |&(j, _)| j);
        found.map_or(0.0, |at| self.coefficients[at].1)
    }
}

/// A fitted linear model, in the features' own units. Print it for a summary.
///
/// A numeric column has one coefficient, and a categorical one has one for each level. A level
/// that training did not see has no effect. A column that had missing cells in training has one
/// more coefficient, which is the whole effect of a missing cell.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "saving::Unchecked"))]
pub struct Model {
    pub(super) schema: Schema,
    pub(super) fit: Fit,
    tuning: Option<Tuning>,
}

impl Model {
    pub(super) fn new(schema: Schema, fit: Fit, tuning: Option<Tuning>) -> Self {
        Self { schema, fit, tuning }
    }

    /// The intercept, on the link scale.
    pub fn intercept(&self) -> f64 {
        self.fit.intercept
    }

    /// All the coefficients, zeros included, in the order of the columns.
    pub fn coefficients(&self) -> Vec<f64> {
        (0..self.schema.n_features()).map(|j| self.fit.coefficient(j)).collect()
    }

    /// The name of each coefficient: `column`, `column=level` or `column (missing)`.
    pub fn coefficient_names(&self) -> Vec<String> {
        self.schema.feature_names().collect()
    }

    /// The names of the columns in the model. Prediction needs no others.
    pub fn selected(&self) -> Vec<&str> {
        let inputs = &self.schema.inputs;
        self.fit.inputs(&spans(inputs)).into_iter().map(|j| inputs[j].name.as_str()).collect()
    }

    /// The fit's λ, loss, gap and status.
    pub fn certificate(&self) -> &Certificate {
        &self.fit.certificate
    }

    /// The held-out scores, if λ was tuned.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    /// How η relates to the predicted mean.
    pub fn link(&self) -> Link {
        self.schema.link
    }

    /// The negative and the positive class, or nothing if the target is not a class.
    pub fn classes(&self) -> &[String] {
        &self.schema.classes
    }

    /// The predicted mean of each row: for two classes, the probability of the positive one.
    ///
    /// # Errors
    /// As for [`predict_link`](Self::predict_link).
    pub fn predict(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<f64>> {
        let mut predictions = self.predict_link(x)?;
        predictions.iter_mut().for_each(|eta| *eta = self.schema.link.inverse(*eta));
        all_finite(predictions)
    }

    /// Each row's η, with its offset.
    ///
    /// # Errors
    /// If a column in the model is absent, of the wrong kind, not finite, or missing where it never
    /// was in training; if the offset or exposure of training is absent; or on overflow.
    pub fn predict_link(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<f64>> {
        let (table, inputs) = (x.as_table(), &self.schema.inputs);
        let (spans, names) =
            (spans(inputs), Vec::from_iter(inputs.iter().map(|input| &input.name)));
        let used = self.fit.inputs(&spans);
        let columns = table.select(&names, used.iter().copied())?;
        self.schema.offsets.require(table.offsets())?;
        let mut eta = vec![self.fit.intercept; table.n_rows()];
        if let Some(offset) = table.total_offset(self.schema.link)? {
            simd::axpy(1.0, &offset, &mut eta);
        }
        let mut coefficients = self.fit.coefficients.iter().peekable();
        for (index, column) in used.into_iter().zip(columns) {
            let (input, span) = (&inputs[index], &spans[index]);
            input.check(column)?;
            while let Some(&(j, coefficient)) = coefficients.next_if(|(j, _)| span.contains(j)) {
                simd::axpy(coefficient, &input.feature(column, j - span.start, None)?, &mut eta);
            }
        }
        all_finite(eta)
    }
}

fn all_finite(predictions: Vec<f64>) -> Result<Vec<f64>> {
    match predictions.iter().position(|value| !value.is_finite()) {
        Some(row) => Err(Error::Overflow { what: format!("the prediction for row {row}") }),
        None => Ok(predictions),
    }
}

#[cfg(feature = "serde")]
mod saving {
    use std::collections::HashSet;
    use std::path::Path;

    use super::{Fit, Model, Schema};
    use crate::persist::{self, Saved};
    use crate::{Result, Tuning};

    /// What is read before it is checked, so that no serde format can load an unsound model.
    #[derive(serde::Deserialize)]
    pub(super) struct Unchecked {
        schema: Schema,
        fit: Fit,
        tuning: Option<Tuning>,
    }

    impl TryFrom<Unchecked> for Model {
        type Error = String;

        fn try_from(Unchecked { schema, fit, tuning }: Unchecked) -> Result<Self, String> {
            let model = Self { schema, fit, tuning };
            model.validate().map(|()| model)
        }
    }

    impl Saved for Model {
        const KIND: &'static str = "linear";

        fn validate(&self) -> Result<(), String> {
            let (inputs, coefficients) = (&self.schema.inputs, &self.fit.coefficients);
            let mut names = HashSet::new();
            for input in inputs {
                let sorted = input.levels.iter().all(|levels| levels.is_sorted_by(|a, b| a < b));
                if !(sorted && names.insert(&input.name)) {
                    return Err(format!(
                        "column `{}` is repeated or has unsorted levels",
                        input.name
                    ));
                }
            }
            let in_range = coefficients.last().is_none_or(|&(j, _)| j < self.schema.n_features());
            if !(in_range && coefficients.is_sorted_by(|a, b| a.0 < b.0)) {
                return Err("the coefficients are out of order or out of range".to_owned());
            }
            self.tuning.as_ref().map_or(Ok(()), Tuning::validate)
        }
    }

    impl Model {
        /// The model as versioned JSON, which loads to bit-identical predictions.
        ///
        /// # Errors
        /// If the text would be too large to load.
        pub fn to_json(&self) -> Result<String> {
            persist::to_json(self)
        }

        /// Reads what [`to_json`](Self::to_json) wrote.
        ///
        /// # Errors
        /// If the text is damaged, too large, of another kind of model or of a newer version.
        pub fn from_json(json: &str) -> Result<Self> {
            persist::from_json(json)
        }

        /// Writes the model's JSON to a file, which is replaced whole or not at all.
        ///
        /// # Errors
        /// As for [`to_json`](Self::to_json), or if the file cannot be written.
        pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
            persist::save(self, path.as_ref())
        }

        /// Reads what [`save`](Self::save) wrote.
        ///
        /// # Errors
        /// As for [`from_json`](Self::from_json), or if the file cannot be read.
        pub fn load(path: impl AsRef<Path>) -> Result<Self> {
            persist::load(path.as_ref())
        }
    }
}

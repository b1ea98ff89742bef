//! Saving and loading a multiclass model, and the checks on what is loaded.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::MulticlassModel;
use crate::gam::model::saved::{self, require};
use crate::gam::{Model, Term};
use crate::loss::Link;
use crate::persist::{self, Saved};
use crate::{Result, Tuning};

/// A model as it is in a file. Each score is stored as a model with one prediction per row is.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    classes: Vec<String>,
    scores: Vec<saved::File>,
    tuning: Option<Tuning>,
    adaptive: bool,
}

impl MulticlassModel {
    /// The model as versioned JSON, which loads with bit-identical predictions.
    ///
    /// # Errors
    /// As for [`Model::to_json`].
    pub fn to_json(&self) -> Result<String> {
        persist::to_json(&File::from(self.clone()))
    }

    /// Reads and checks the JSON of [`to_json`](Self::to_json).
    ///
    /// # Errors
    /// As for [`Model::from_json`].
    pub fn from_json(json: &str) -> Result<Self> {
        persist::from_json::<File>(json).map(Self::from)
    }

    /// Writes [`to_json`](Self::to_json) to a file. An old file is replaced whole or not at all.
    ///
    /// # Errors
    /// As for [`Model::save`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        persist::save(&File::from(self.clone()), path.as_ref())
    }

    /// Reads and checks a file from [`save`](Self::save).
    ///
    /// # Errors
    /// As for [`Model::load`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        persist::load::<File>(path.as_ref()).map(Self::from)
    }
}

impl From<MulticlassModel> for File {
    fn from(MulticlassModel { classes, scores, tuning, adaptive }: MulticlassModel) -> Self {
        Self { classes, scores: scores.into_iter().map(Into::into).collect(), tuning, adaptive }
    }
}

impl From<File> for MulticlassModel {
    fn from(File { classes, scores, tuning, adaptive }: File) -> Self {
        Self { classes, scores: scores.into_iter().map(Into::into).collect(), tuning, adaptive }
    }
}

impl Saved for File {
    const KIND: &'static str = "multiclass";

    fn validate(&self) -> Result<(), String> {
        let n_distinct = self.classes.iter().collect::<HashSet<_>>().len();
        require(n_distinct == self.classes.len(), "the classes must be distinct")?;
        require(n_distinct >= 2, "there must be at least two classes")?;
        require(self.scores.len() == n_distinct, "there must be one score per class")?;
        let first = Model::from(self.scores[0].clone());
        for (class, score) in self.classes.iter().zip(&self.scores) {
            let check = || {
                score.validate()?;
                check_score(&score.clone().into(), &first).map_err(String::from)
            };
            check().map_err(|why| format!("the score of class `{class}`: {why}"))?;
        }
        self.tuning.as_ref().map_or(Ok(()), Tuning::validate)
    }
}

fn check_score(score: &Model, first: &Model) -> Result<(), &'static str> {
    let has_offset = score.needs_offset() || score.needs_exposure();
    let is_plain = score.link() == Link::Identity && score.pairs().is_empty() && !has_offset;
    require(is_plain, "it must have the identity link, and no pairs or offset")?;
    let same = |(a, b): (&Term, &Term)| {
        a.name() == b.name()
            && a.knots() == b.knots()
            && a.missing().is_some() == b.missing().is_some()
    };
    let is_alike = score.inputs() == first.inputs()
        && score.terms().len() == first.terms().len()
        && score.terms().iter().zip(first.terms()).all(same);
    require(is_alike, "it must have the inputs, terms and knots of the other classes")
}

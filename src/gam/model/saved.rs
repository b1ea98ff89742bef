//! Saving and loading a model, and the checks on what is loaded.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Axis, Effect, Facet, Model, Pair, Schema, Term};
use crate::cgm::Certificate;
use crate::loss::Link;
use crate::persist::{self, Saved};
use crate::{Result, Tuning};

/// A model as it is in a file. [`Model`] itself is not `Deserialize`, so none escapes the checks.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::gam) struct File {
    training: Schema,
    intercept: f64,
    terms: Vec<Term>,
    pairs: Vec<Pair>,
    certificate: Certificate,
    tuning: Option<Tuning>,
    adaptive: bool,
    notes: BTreeMap<String, String>,
}

impl Model {
    /// The model as versioned JSON, which loads with bit-identical predictions.
    ///
    /// # Errors
    /// [`Error::TooLarge`](crate::Error::TooLarge) or
    /// [`Error::InvalidModel`](crate::Error::InvalidModel) if it could not be loaded again.
    pub fn to_json(&self) -> Result<String> {
        persist::to_json(&File::from(self.clone()))
    }

    /// Reads and checks the JSON of [`to_json`](Self::to_json).
    ///
    /// # Errors
    /// [`Error::InvalidModel`](crate::Error::InvalidModel),
    /// [`Error::ModelVersion`](crate::Error::ModelVersion) or
    /// [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn from_json(json: &str) -> Result<Self> {
        persist::from_json::<File>(json).map(Self::from)
    }

    /// Writes [`to_json`](Self::to_json) to a file. An old file is replaced whole or not at all.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io), or as for [`to_json`](Self::to_json).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        persist::save(&File::from(self.clone()), path.as_ref())
    }

    /// Reads and checks a file from [`save`](Self::save).
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io), or as for [`from_json`](Self::from_json).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        persist::load::<File>(path.as_ref()).map(Self::from)
    }
}

impl From<Model> for File {
    fn from(
        Model { schema, intercept, terms, pairs, certificate, tuning, adaptive, notes }: Model,
    ) -> Self {
        let training = Arc::unwrap_or_clone(schema);
        Self { training, intercept, terms, pairs, certificate, tuning, adaptive, notes }
    }
}

impl From<File> for Model {
    fn from(
        File { training, intercept, terms, pairs, certificate, tuning, adaptive, notes }: File,
    ) -> Self {
        Self {
            schema: Arc::new(training),
            intercept,
            terms,
            pairs,
            certificate,
            tuning,
            adaptive,
            notes,
        }
    }
}

impl Saved for File {
    const KIND: &'static str = "gam";

    fn validate(&self) -> Result<(), String> {
        self.training.validate()?;
        require(
            [0, 2].contains(&self.training.classes.len()),
            "there must be two classes or none",
        )?;
        let ordered = self.terms.is_sorted_by(|a, b| a.input < b.input);
        require(ordered, "the terms must be in the order of their inputs, one for each")?;
        for term in &self.terms {
            term.validate(&self.training).map_err(|why| format!("term `{}`: {why}", term.name))?;
        }
        for pair in &self.pairs {
            pair.validate(&self.training)
                .map_err(|why| format!("pair `{}`: {why}", pair.name()))?;
        }
        self.tuning.as_ref().map_or(Ok(()), Tuning::validate)
    }
}

impl Schema {
    pub(in crate::gam) fn validate(&self) -> Result<(), &'static str> {
        let mut names = HashSet::new();
        let distinct = self.inputs.iter().all(|input| names.insert(&input.name));
        require(distinct, "the inputs must have distinct names")?;
        require(!self.offsets.exposure || self.link == Link::Log, "an exposure needs the log link")
    }

    fn check_input(&self, input: usize, name: &str, categorical: bool) -> Result<(), &'static str> {
        let input = self.inputs.get(input);
        let matches =
            input.is_some_and(|input| input.name == name && input.categorical == categorical);
        require(matches, "it must have the name and the kind of its input")
    }
}

impl Term {
    fn validate(&self, schema: &Schema) -> Result<(), &'static str> {
        schema.check_input(self.input, &self.name, self.is_categorical())?;
        require(self.importance >= 0.0, "its importance must not be negative")?;
        match &self.effect {
            Effect::Curve(curve) => {
                require(curve.spikes.is_sorted_by(|a, b| a.0 < b.0), "its spikes must ascend")?;
                let ordered = curve.range.0 <= curve.range.1 && curve.rug.is_sorted();
                require(ordered, "its range and its rug must ascend")
            }
            Effect::Levels(levels) => {
                let ordered = levels.is_sorted_by(|a, b| a.name < b.name);
                require(ordered, "its levels must be distinct and in the order of their bytes")
            }
        }
    }
}

impl Pair {
    fn validate(&self, schema: &Schema) -> Result<(), &'static str> {
        require(self.importance >= 0.0, "its importance must not be negative")?;
        for (side, axis) in self.axes.iter().enumerate() {
            schema.check_input(self.inputs[side], &self.names[side], axis.is_categorical())?;
            let ordered = match axis {
                Axis::Numeric { range, .. } => range.0 <= range.1,
                Axis::Categorical { levels, .. } => levels.is_sorted_by(|a, b| a < b),
            };
            require(ordered, "the range or the levels of each axis must ascend")?;
        }
        // For a categorical axis, the number of its coordinates.
        let counts = self.axes.each_ref().map(|axis| match axis {
            Axis::Categorical { levels, missing } => Some(levels.len() + usize::from(*missing)),
            Axis::Numeric { .. } => None,
        });
        let is_level = |side: usize, at: f64| {
            counts[side].is_some_and(|count| at.fract() == 0.0 && (0.0..count as f64).contains(&at))
        };
        let fits = |facet: &Facet| match facet {
            Facet::Ridge { .. } => counts == [None, None],
            &Facet::Strip { gate, from, to, .. } => {
                gate < 2
                    && counts[1 - gate].is_none()
                    && (counts[gate].is_none() || (is_level(gate, from) && to == from + 1.0))
            }
            Facet::Cells(cells) => {
                cells.is_sorted_by(|a, b| a.0 < b.0)
                    && cells
                        .iter()
                        .all(|([a, b], _)| is_level(0, (*a).into()) && is_level(1, (*b).into()))
            }
        };
        require(self.facets.iter().all(fits), "its facets must fit its axes")
    }
}

pub(in crate::gam) fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

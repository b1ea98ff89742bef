//! The fitted model.

mod assemble;
mod pair;
mod predict;
mod row;
#[cfg(feature = "serde")]
pub(super) mod saved;
mod term;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use assemble::Assembler;
pub(super) use pair::project;
pub use pair::{Axis, Facet, Pair};
pub use predict::{Contributions, Unseen};
pub use row::{Row, Value};
pub use term::{Curve, Effect, Level, Term};

use crate::Tuning;
use crate::cgm::Certificate;
use crate::loss::Link;
use crate::table::Offsets;

/// A fitted additive model: η is the intercept plus each [`Term`] and [`Pair`], plus any offset.
///
/// It holds its link as data, so a model of a caller's own loss can be saved and exported too.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    schema: Arc<Schema>,
    intercept: f64,
    terms: Vec<Term>,
    pairs: Vec<Pair>,
    certificate: Certificate,
    tuning: Option<Tuning>,
    adaptive: bool,
    notes: BTreeMap<String, String>,
}

/// What a model was trained on. The models of a path share it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Schema {
    pub(super) loss: String,
    pub(super) link: Link,
    pub(super) classes: Vec<String>,
    pub(super) offsets: Offsets,
    pub(super) n_rows: usize,
    pub(super) null_loss: f64,
    pub(super) inputs: Vec<Input>,
}

/// A column of the training table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: String,
    /// Whether it holds levels, and not numbers.
    pub categorical: bool,
}

impl AsRef<str> for Input {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

impl Model {
    /// The constant part of η.
    pub fn intercept(&self) -> f64 {
        self.intercept
    }

    /// The terms of the selected features, in the order of their columns.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The pairs of features that interact, in the order of their columns.
    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// The term of a feature, if it has one.
    pub fn term(&self, name: &str) -> Option<&Term> {
        self.terms.iter().find(|term| term.name == name)
    }

    /// Every column of the training table, in order.
    pub fn inputs(&self) -> &[Input] {
        &self.schema.inputs
    }

    /// The names of the features that the model uses, in the order of their columns.
    pub fn selected(&self) -> Vec<&str> {
        self.names_where_used_is(true)
    }

    /// The names of the features that the model does not use, in the order of their columns.
    pub fn left_out(&self) -> Vec<&str> {
        self.names_where_used_is(false)
    }

    fn names_where_used_is(&self, wanted: bool) -> Vec<&str> {
        let mut used = vec![false; self.inputs().len()];
        self.inputs_read().for_each(|input| used[input] = true);
        let inputs = self.inputs().iter().zip(used);
        inputs.filter(|&(_, used)| used == wanted).map(|(input, _)| input.as_ref()).collect()
    }

    /// The input of each term, and then the two of each pair.
    fn inputs_read(&self) -> impl Iterator<Item = usize> {
        self.terms
            .iter()
            .map(|term| term.input)
            .chain(self.pairs.iter().flat_map(|pair| pair.inputs))
    }

    /// The summed [`size`](Term::size) of the terms and pairs.
    pub fn n_knots(&self) -> usize {
        self.terms.iter().map(Term::size).chain(self.pairs.iter().map(Pair::size)).sum()
    }

    /// The budget, the summed training loss, the duality gap, and why the solver stopped.
    ///
    /// After an adaptive refit they belong to the refit's problem, with its own prices.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The summed training loss at budget 0.
    pub fn null_loss(&self) -> f64 {
        self.schema.null_loss
    }

    /// The held-out scores from which the budget was chosen, unless it was given.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    /// Whether the model comes from the [adaptive refit](super::Gam::adaptive).
    pub fn is_adaptive(&self) -> bool {
        self.adaptive
    }

    /// The [name](crate::loss::Loss::name) of the loss.
    pub fn loss_name(&self) -> &str {
        &self.schema.loss
    }

    /// How η relates to the predicted mean.
    pub fn link(&self) -> Link {
        self.schema.link
    }

    /// The negative and then the positive class. Empty unless the target had two classes.
    pub fn classes(&self) -> &[String] {
        &self.schema.classes
    }

    /// The number of training rows with a positive weight.
    pub fn n_rows(&self) -> usize {
        self.schema.n_rows
    }

    /// Whether the model was trained with an offset, and so needs one to predict.
    pub fn needs_offset(&self) -> bool {
        self.schema.offsets.offset
    }

    /// Whether the model was trained with an exposure, and so needs one to predict.
    pub fn needs_exposure(&self) -> bool {
        self.schema.offsets.exposure
    }

    /// Attaches text that is saved with the model, such as the name of its exposure column.
    pub fn set_note(&mut self, key: impl Into<String>, text: impl Into<String>) {
        self.notes.insert(key.into(), text.into());
    }

    /// The text that [`set_note`](Self::set_note) attached under this key.
    pub fn note(&self, key: &str) -> Option<&str> {
        self.notes.get(key).map(String::as_str)
    }
}

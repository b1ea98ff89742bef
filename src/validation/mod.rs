//! How a budget or penalty is chosen: the held-out rows, their scores, and the choice.

mod report;
mod splits;
mod tuning;

use std::collections::HashMap;
use std::hash::Hash;

pub(crate) use splits::Fold;
pub use splits::Split;
pub(crate) use tuning::{Score, mean_and_error};
pub use tuning::{Tuning, TuningPoint};

/// Which rows are held out to tune a model, and which point of the curve is chosen.
///
/// The default is 5-fold cross-validation with seed 0, choosing the best score. Whatever the
/// scheme, the model that is returned is fitted to all the rows.
///
/// ```
/// use saturating_splines::{Choice, Validation};
///
/// let sparser = Validation::k_fold(10).seed(7).choose(Choice::OneStandardError);
/// assert_ne!(sparser, Validation::default());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validation {
    scheme: Scheme,
    seed: u64,
    pub(crate) choice: Choice,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Scheme {
    /// Five folds, or one per row if there are fewer.
    Default,
    KFold(usize),
    Groups {
        folds: usize,
        group_of_row: Vec<usize>,
    },
    Splits(Vec<Split>),
    HoldOut {
        rows: usize,
        repeats: usize,
    },
    Set(Vec<usize>),
}

/// Which point of a tuning curve becomes the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Choice {
    /// The lowest mean score.
    #[default]
    Best,
    /// The simplest model whose mean score is within one standard error of the lowest.
    OneStandardError,
    /// The mean of each fold's own best τ or λ, as in §7 of the paper.
    MeanOfFolds,
}

impl Default for Validation {
    fn default() -> Self {
        Self::with_scheme(Scheme::Default)
    }
}

impl Validation {
    fn with_scheme(scheme: Scheme) -> Self {
        Self { scheme, seed: 0, choice: Choice::Best }
    }

    /// Cross-validation on shuffled folds whose sizes are within one of each other, as are the
    /// counts of each class.
    pub fn k_fold(folds: usize) -> Self {
        Self::with_scheme(Scheme::KFold(folds))
    }

    /// Cross-validation that keeps the rows of each group together. `groups` has one id per row.
    pub fn groups(folds: usize, groups: impl IntoIterator<Item: Hash + Eq>) -> Self {
        let mut numbers = HashMap::new();
        let number = |id| {
            let next = numbers.len();
            *numbers.entry(id).or_insert(next)
        };
        let group_of_row = groups.into_iter().map(number).collect();
        Self::with_scheme(Scheme::Groups { folds, group_of_row })
    }

    /// The caller's own splits, such as the growing windows of a time series.
    pub fn splits(splits: impl IntoIterator<Item = Split>) -> Self {
        Self::with_scheme(Scheme::Splits(splits.into_iter().collect()))
    }

    /// One validation set: these rows are scored, and the others trained on.
    pub fn set(rows: impl IntoIterator<Item = usize>) -> Self {
        Self::with_scheme(Scheme::Set(rows.into_iter().collect()))
    }

    /// The paper's scheme: hold out `rows` random rows, `repeats` times, and choose by
    /// [`Choice::MeanOfFolds`].
    pub fn hold_out(rows: usize, repeats: usize) -> Self {
        Self::with_scheme(Scheme::HoldOut { rows, repeats }).choose(Choice::MeanOfFolds)
    }

    /// Sets the seed of the shuffle. A seed gives the same folds on every platform.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets which point of the curve becomes the model.
    #[must_use]
    pub fn choose(self, choice: Choice) -> Self {
        Self { choice, ..self }
    }
}

//! What the solver is asked, and what it answers.

use std::fmt;
use std::sync::Arc;

use super::Feature;
use super::feature::check_weights;
use crate::error::{check_length, check_parameter, check_positive, check_values};
use crate::loss::Loss;
use crate::measure::Spline;
use crate::{Error, Result, Status};

/// The highest [`Settings::max_knots`]. Memory grows with the square of the knots held.
const KNOT_LIMIT: usize = 10_000;

/// A loss, its targets and the features to explain them with.
#[derive(Clone)]
pub struct Problem {
    pub(super) loss: Arc<dyn Loss>,
    pub(super) y: Vec<f64>,
    pub(super) features: Vec<Feature>,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) offset: Option<Vec<f64>>,
    pub(super) bounds: Option<[f64; 2]>,
}

impl Problem {
    /// The problem with unit weights and no offset. [`Solver::new`](super::Solver::new) checks it.
    pub fn new(loss: Arc<dyn Loss>, y: Vec<f64>, features: Vec<Feature>) -> Self {
        Self { loss, y, features, weights: None, offset: None, bounds: None }
    }

    /// Multiplies each row's loss by a positive weight.
    pub fn weights(mut self, weights: Vec<f64>) -> Self {
        self.weights = Some(weights);
        self
    }

    /// Adds a fixed amount to each row's η.
    pub fn offset(mut self, offset: Vec<f64>) -> Self {
        self.offset = Some(offset);
        self
    }

    /// Keeps the intercept plus the function within `[lower, upper]` everywhere. Either may be
    /// infinite. There must be one feature, of degree 0 or 1 and with flat tails.
    pub fn bounds(mut self, lower: f64, upper: f64) -> Self {
        self.bounds = Some([lower, upper]);
        self
    }

    pub(super) fn validate(&self, settings: &Settings) -> Result<()> {
        let n_rows = self.y.len();
        if n_rows == 0 {
            return Err(Error::NoRows);
        }
        self.loss.validate()?;
        self.loss.targets().check(&self.y)?;
        self.weights.as_ref().map_or(Ok(()), |weights| check_weights(weights, n_rows))?;
        if let Some(offset) = &self.offset {
            check_length("the offset", n_rows, offset.len())?;
            check_values("the offset", "finite", offset, |_| true)?;
        }
        for feature in &self.features {
            check_length("a feature", n_rows, feature.n_rows())?;
        }
        let found = self.features.iter().map(|feature| feature.data.basis().free_powers()).sum();
        if found > settings.max_knots.max(Settings::default().max_knots) {
            let limit = settings.max_knots.max(Settings::default().max_knots);
            return Err(Error::TooLarge { what: "the number of free terms".into(), found, limit });
        }
        self.bounds.map_or(Ok(()), |bounds| super::bounds::validate(bounds, &self.features))
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Problem")
            .field("loss", &self.loss.name())
            .field("n_rows", &self.y.len())
            .field("n_features", &self.features.len())
            .finish_non_exhaustive()
    }
}

/// When the solver stops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The gap allowed, relative to the smaller of the loss and what the knots have taken off it.
    /// The default is 1e-4.
    pub tolerance: f64,
    /// The rounds allowed for one budget. The default is 1,000.
    pub max_iterations: usize,
    /// The knots and levels allowed. The default is 3,000, and the most is 10,000.
    pub max_knots: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { tolerance: 1e-4, max_iterations: 1000, max_knots: 3000 }
    }
}

impl Settings {
    /// Checks the ranges.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`], naming the setting.
    pub fn validate(&self) -> Result<()> {
        check_positive("tolerance", self.tolerance)?;
        let max_knots = self.max_knots as f64;
        check_parameter("max_knots", "at most 10000", max_knots, self.max_knots <= KNOT_LIMIT)
    }
}

/// How good a fit is, with proof.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Certificate {
    /// The budget.
    pub tau: f64,
    /// The loss, summed over the rows with their weights.
    pub loss: f64,
    /// The duality gap: no model within the budget has a loss below `loss − gap`.
    pub gap: f64,
    /// The largest λ of any feature. At the optimum it is the budget's multiplier: the loss saved
    /// per extra unit of τ.
    pub lambda: f64,
    /// Why the solver stopped.
    pub status: Status,
    /// The rounds that it took.
    pub iterations: usize,
}

/// A fitted additive function.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The constant.
    pub intercept: f64,
    /// The features in use, in the problem's order.
    pub terms: Vec<Term>,
}

/// One feature's part of a [`Solution`].
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// The feature's place in the problem.
    pub feature: usize,
    /// Its contribution to η.
    pub function: Function,
    /// The part of τ that it spends.
    pub budget: f64,
}

/// A function of one feature.
#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    /// Of a numeric feature.
    Spline(Spline),
    /// The (level, effect) pairs of a categorical feature, by level. Other levels have effect 0.
    Levels(Vec<(u32, f64)>),
}

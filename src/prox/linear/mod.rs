//! Sparse linear and generalised linear models: the estimator's settings.

mod encoding;
mod fitting;
mod model;
mod path;
mod penalty;
mod report;
mod tuning;

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use fitting::Job;
pub use model::{Certificate, Model};
pub use path::Path;
pub use penalty::Penalty;

use super::engine::Limits;
use crate::error::{check_non_negative, check_positive};
use crate::loss::Loss;
use crate::progress::Watch;
use crate::target::Observations;
use crate::{AsTable, Progress, Result, Table, Target, Validation, limits};

/// Fits a penalised linear model η = b + xᵀβ + offset under any [`Loss`]:
///
/// minimise Σ_i v_i ℓ(η_i, y_i) / Σ_i v_i + λ·R(w)
///
/// The v_i are the row weights and R is the [`Penalty`]. The intercept b is free. By default
/// w_j is β_j times the weighted standard deviation of feature j; the model reports β. For squared
/// loss without standardisation this is scikit-learn's RSS/(2n) + λ(a‖w‖₁ + (1 − a)‖w‖²/2).
///
/// Setters cannot fail: [`fit`](Self::fit) and [`path`](Self::path) check everything once.
///
/// ```
/// use saturating_splines::loss::Squared;
/// use saturating_splines::prox::Linear;
///
/// let model = Linear::new(Squared).lambda(1.0).fit(&[-1.0, 1.0], &[7.0, 13.0])?;
/// assert!((model.intercept() - 10.0).abs() < 1e-9);
/// assert!((model.coefficients()[0] - 2.0).abs() < 1e-9);
/// # Ok::<(), saturating_splines::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Linear {
    loss: Arc<dyn Loss>,
    penalty: Penalty,
    factors: Vec<(String, f64)>,
    standardize: bool,
    lambda: Option<f64>,
    grid: Option<Vec<f64>>,
    validation: Validation,
    limits: Limits,
    watch: Watch,
}

impl Linear {
    /// A lasso on standardised features, with λ chosen by 5-fold cross-validation.
    pub fn new(loss: impl Loss + 'static) -> Self {
        Self::with_loss(Arc::new(loss))
    }

    /// Like [`new`](Self::new), for a loss that is chosen at run time.
    pub fn with_loss(loss: Arc<dyn Loss>) -> Self {
        Self {
            loss,
            penalty: Penalty::Lasso,
            factors: Vec::new(),
            standardize: true,
            lambda: None,
            grid: None,
            validation: Validation::default(),
            limits: Limits { tolerance: 1e-6, max_iterations: 100_000 },
            watch: Watch::default(),
        }
    }

    /// The penalty R.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Multiplies the lasso or elastic-net penalty of one column by `factor` ≥ 0. With 0 the
    /// column is always in the model. Factors are not rescaled.
    pub fn penalty_factor(mut self, column: impl Into<String>, factor: f64) -> Self {
        self.factors.push((column.into(), factor));
        self
    }

    /// Whether the penalty sees features scaled to unit variance. The default is true.
    ///
    /// Without it, a sum of norms over groups that overlap may run out of iterations if the
    /// features' scales differ by many orders of magnitude.
    pub fn standardize(self, standardize: bool) -> Self {
        Self { standardize, ..self }
    }

    /// Makes [`fit`](Self::fit) use this λ ≥ 0 instead of tuning.
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// The values of λ ≥ 0 for a path or for tuning, in place of the automatic ones. They are
    /// used from the largest down.
    pub fn grid(self, lambdas: impl IntoIterator<Item = f64>) -> Self {
        // One past the limit is enough to be refused.
        let grid = lambdas.into_iter().take(limits::MAX_PATH_POINTS + 1).collect();
        Self { grid: Some(grid), ..self }
    }

    /// The folds that tuning uses, and its rule for choosing.
    pub fn validation(self, validation: Validation) -> Self {
        Self { validation, ..self }
    }

    /// A fit stops when its duality gap is at most `tolerance` × min(P, P₀ − P), or at the level
    /// of rounding. P is the objective and P₀ is its value at λ_max. The default is 1e-6.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.limits.tolerance = tolerance;
        self
    }

    /// The most Newton or gradient steps for one λ. The default is 100,000.
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.limits.max_iterations = max_iterations;
        self
    }

    /// Stops after about this long, with the best model so far and a status that says so.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.watch.time_limit = Some(limit);
        self
    }

    /// Calls `callback` as the fit proceeds. It can stop the fit, as a time limit does.
    pub fn progress(
        mut self,
        callback: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        self.watch.callback = Some(Arc::new(callback));
        self
    }

    /// Fits at the given λ, or else tunes it.
    ///
    /// # Errors
    /// If a setting, group, column, target, weight or fold is invalid, or the input is past a
    /// size limit. The error names the cause.
    pub fn fit<'a>(&self, x: &(impl AsTable + ?Sized), y: impl Into<Target<'a>>) -> Result<Model> {
        let table = x.as_table();
        match self.lambda {
            Some(lambda) => Job::new(self, &table, &y.into())?.fit(lambda),
            None => Job::tuned(self, &table, &y.into()),
        }
    }

    /// Fits every λ of the grid, each warm from the last. The automatic grid has 100 geometric
    /// steps from λ_max down to 1e-4 of it, or to 1e-2 if the features outnumber the rows. It
    /// goes further for ridge terms and for features of unequal scale.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn path<'a>(&self, x: &(impl AsTable + ?Sized), y: impl Into<Target<'a>>) -> Result<Path> {
        Job::new(self, &x.as_table(), &y.into())?.path()
    }

    /// The least λ at which every penalised coefficient is zero. Ridge has none, so an
    /// `l1_ratio` under 0.001 counts as 0.001.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn lambda_max<'a>(
        &self,
        x: &(impl AsTable + ?Sized),
        y: impl Into<Target<'a>>,
    ) -> Result<f64> {
        Job::new(self, &x.as_table(), &y.into())?.lambda_max()
    }

    /// Checks the settings and the rows.
    fn observations(&self, table: &Table, target: &Target) -> Result<Observations> {
        self.validate()?;
        Observations::new(table, target, &*self.loss)
    }

    fn validate(&self) -> Result<()> {
        check_positive("tolerance", self.limits.tolerance)?;
        check_positive("max_iterations", self.limits.max_iterations as f64)?;
        if let Some(grid) = &self.grid {
            check_positive("the grid's length", grid.len() as f64)?;
            limits::check("the grid's length", grid.len(), limits::MAX_PATH_POINTS)?;
        }
        let mut lambdas = self.lambda.iter().chain(self.grid.iter().flatten());
        lambdas.try_for_each(|&lambda| check_non_negative("lambda", lambda))?;
        self.factors
            .iter()
            .try_for_each(|&(_, factor)| check_non_negative("penalty_factor", factor))
    }
}

impl fmt::Debug for Linear {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Linear")
            .field("loss", &self.loss.name())
            .field("penalty", &self.penalty)
            .field("lambda", &self.lambda)
            .finish_non_exhaustive()
    }
}

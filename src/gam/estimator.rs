//! The estimator: its setters, and the calls that fit.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use super::design::Design;
use super::fit::{self, Scalar};
use super::settings::{Budget, Overrides, Refit, Settings};
use super::{Model, Path, Scaling, Shape, Tails};
use crate::loss::Loss;
use crate::progress::Monitor;
use crate::target::Observations;
use crate::{AsTable, Progress, Result, Table, Target, Validation};

/// Fits additive models. Setters cannot fail: the call that fits checks them all.
///
/// | Setting | Default |
/// |---|---|
/// | [`tau`](Self::tau), [`grid`](Self::grid) | tuned on a grid that grows as far as needed |
/// | [`validation`](Self::validation) | 5 folds, seed 0, the best score |
/// | [`adaptive`](Self::adaptive) | on; for multiclass, only if tuning leaves out most columns |
/// | [`scaling`](Self::scaling) | [`Scaling::Quantile`]; but see [`multiclass`](Gam::multiclass) |
/// | [`degree`](Self::degree), [`tails`](Self::tails), [`shape`](Self::shape) | 1, flat, any |
/// | [`tolerance`](Self::tolerance) | 1e-4 |
///
/// ```
/// use saturating_splines::gam::{Gam, Shape};
/// use saturating_splines::{Table, Target, loss::Logistic};
///
/// let dose: Vec<f64> = (0..60).map(f64::from).collect();
/// let outcome = Target::labels(dose.iter().map(|&dose| if dose > 30.0 { "yes" } else { "no" }));
/// let table = Table::new().numeric("dose", &dose);
/// let model = Gam::new(Logistic).shape_of("dose", Shape::Increasing).fit(&table, outcome)?;
/// assert!(model.predict_row(&[50.0])? > 0.9);
/// # Ok::<(), saturating_splines::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Gam<L = Arc<dyn Loss>> {
    pub(super) loss: L,
    pub(super) settings: Settings,
}

impl<L> fmt::Debug for Gam<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gam").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Gam {
    /// An estimator for this loss, with the default settings.
    pub fn new(loss: impl Loss + 'static) -> Self {
        Self::with_loss(Arc::new(loss))
    }

    /// As [`new`](Self::new), for a loss that is chosen at run time.
    pub fn with_loss(loss: Arc<dyn Loss>) -> Self {
        Self { loss, settings: Settings::default() }
    }

    /// Lets two columns interact, in the same budget as their own terms. Call it once per pair.
    ///
    /// The pair offers the solver the [`Facet`](super::Facet)s that the guide lists, and the
    /// certificate covers exactly those. A column with a [`shape`](Self::shape) cannot interact.
    pub fn interaction(self, a: impl Into<String>, b: impl Into<String>) -> Self {
        self.set(|settings| settings.interactions.named.push([a.into(), b.into()]))
    }

    /// Searches the residuals of an additive fit for up to this many more pairs that interact.
    ///
    /// Each fold does its own search. A tuned fit keeps the pairs only if they improve its score.
    /// The certificate covers the pairs that were found, and says nothing of the others.
    pub fn find_interactions(self, max_pairs: usize) -> Self {
        self.set(|settings| settings.interactions.searched = max_pairs)
    }

    /// Keeps η within `[lower, upper]`, either of which may be infinite. The table must have a
    /// single numeric column, without missing values.
    pub fn bounds(self, lower: f64, upper: f64) -> Self {
        self.set(|settings| settings.bounds = Some((lower, upper)))
    }

    /// Fits a model to all the rows, at the given budget or else at a tuned one.
    ///
    /// # Errors
    /// An [`Error`](crate::Error) that names the setting, column, row or fold at fault. Stopping
    /// early is no error: see [`Model::certificate`].
    pub fn fit<'t>(&self, x: &(impl AsTable + ?Sized), y: impl Into<Target<'t>>) -> Result<Model> {
        self.run(&x.as_table(), &y.into(), |design, fitter, monitor| {
            let outcome = fit::fit(fitter, design, monitor)?;
            Ok(Model::from_outcome(design, &*fitter.loss, outcome))
        })
    }

    /// Fits each budget of the [`grid`](Self::grid) in turn, each from the solution before.
    ///
    /// Without a grid, the path starts at the constant model and rises in steps of a fifth until
    /// the budget is slack, or the fit is well into overfitting or both large and nearly perfect.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn path<'t>(&self, x: &(impl AsTable + ?Sized), y: impl Into<Target<'t>>) -> Result<Path> {
        self.run(&x.as_table(), &y.into(), Path::on_grid)
    }

    /// Fits a path whose summed loss is within `epsilon` of the optimum at *every* budget from 0
    /// to `max_tau`, not just at its points (§4.2 of the paper). See [`Path::model_at`].
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), and [`Error::TooLarge`](crate::Error::TooLarge) if `epsilon` is
    /// so small that the path needs over [`MAX_PATH_POINTS`](crate::limits::MAX_PATH_POINTS).
    pub fn certified_path<'t>(
        &self,
        x: &(impl AsTable + ?Sized),
        y: impl Into<Target<'t>>,
        max_tau: f64,
        epsilon: f64,
    ) -> Result<Path> {
        self.run(&x.as_table(), &y.into(), |design, fitter, monitor| {
            Path::certified(design, fitter, monitor, max_tau, epsilon)
        })
    }

    /// Checks the input and settles the loss, for `work` to use.
    fn run<R>(
        &self,
        table: &Table,
        target: &Target,
        work: impl FnOnce(&Design, &Scalar, &Monitor) -> Result<R>,
    ) -> Result<R> {
        let monitor = self.settings.watch.start();
        let observations = Observations::new(table, target, &*self.loss)?;
        let design = Design::new(table, observations, &self.settings)?;
        work(&design, &Scalar::new(&self.loss, &design, &monitor)?, &monitor)
    }
}

impl<L> Gam<L> {
    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    fn set_column(self, column: impl Into<String>, change: impl FnOnce(&mut Overrides)) -> Self {
        self.set(|settings| change(settings.columns.entry(column.into()).or_default()))
    }

    /// Fixes the budget τ, so that nothing is tuned. Replaces a [`grid`](Self::grid).
    pub fn tau(self, tau: f64) -> Self {
        self.set(|settings| settings.budget = Budget::Fixed(tau))
    }

    /// Sets the budgets that a path visits, in this order, or that a fit chooses among. Replaces
    /// [`tau`](Self::tau). See also [`geometric_grid`](super::geometric_grid).
    pub fn grid(self, taus: impl IntoIterator<Item = f64>) -> Self {
        // One more than the limit is enough for the refusal.
        let taus = taus.into_iter().take(crate::limits::MAX_PATH_POINTS + 1);
        self.set(|settings| settings.budget = Budget::Grid(taus.collect()))
    }

    /// Sets the held-out rows that tuning scores, and the rule by which it chooses.
    pub fn validation(self, validation: Validation) -> Self {
        self.set(|settings| settings.validation = validation)
    }

    /// Turns the adaptive refit on or off.
    ///
    /// After tuning once, the refit drops the unused features, divides the prices of each other
    /// feature by the square root of its share of the budget, and tunes again. That shrinks
    /// strong features less and drops weak ones. It is repeated while that clearly helps, up to
    /// four times. Where single repeated values of a column clearly have effects of their own, it
    /// also adds [spikes](super::Curve::spikes).
    ///
    /// A fit at a given budget or grid never refits.
    pub fn adaptive(self, adaptive: bool) -> Self {
        self.set(|settings| settings.refit = if adaptive { Refit::Always } else { Refit::Never })
    }

    /// Sets how knots are priced. [`Scaling::Range`] gives the paper's problem.
    pub fn scaling(self, scaling: Scaling) -> Self {
        self.set(|settings| settings.scaling = Some(scaling))
    }

    /// Stops once the duality gap is at most this times the smaller of the loss and what the
    /// features have taken off it. The folds of a tuned fit are solved more loosely.
    pub fn tolerance(self, tolerance: f64) -> Self {
        self.set(|settings| settings.solver.tolerance = tolerance)
    }

    /// Limits the solver's rounds at each budget.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        self.set(|settings| settings.solver.max_iterations = max_iterations)
    }

    /// Limits the knots and level effects of a model. Memory grows with the square of their count.
    pub fn max_knots(self, max_knots: usize) -> Self {
        self.set(|settings| settings.solver.max_knots = max_knots)
    }

    /// Sets the degree of every spline: 0 for steps, 1 for straight segments, 2 or 3 for curves.
    pub fn degree(self, degree: usize) -> Self {
        self.set(|settings| settings.basis.degree = degree)
    }

    /// Sets how every spline continues outside its knots.
    pub fn tails(self, tails: Tails) -> Self {
        self.set(|settings| settings.basis.tails = tails)
    }

    /// Constrains the shape of every spline.
    pub fn shape(self, shape: Shape) -> Self {
        self.set(|settings| settings.basis.shape = shape)
    }

    /// Sets the [`degree`](Self::degree) of one numeric column.
    pub fn degree_of(self, column: impl Into<String>, degree: usize) -> Self {
        self.set_column(column, |set| set.degree = Some(degree))
    }

    /// Sets the [`tails`](Self::tails) of one numeric column.
    pub fn tails_of(self, column: impl Into<String>, tails: Tails) -> Self {
        self.set_column(column, |set| set.tails = Some(tails))
    }

    /// Sets the [`shape`](Self::shape) of one numeric column.
    pub fn shape_of(self, column: impl Into<String>, shape: Shape) -> Self {
        self.set_column(column, |set| set.shape = Some(shape))
    }

    /// Multiplies the prices of one column by a factor from 1e-6 to 1e6. Below 1 favours it.
    pub fn penalty_of(self, column: impl Into<String>, factor: f64) -> Self {
        self.set_column(column, |set| set.penalty = Some(factor))
    }

    /// Stops after this long, and returns the best model so far with
    /// [`Status::TimeLimit`](crate::Status::TimeLimit).
    ///
    /// A tuned fit then still fits all the rows, roughly, at the best budget that it has seen.
    /// That takes about as long as one fold has taken.
    pub fn time_limit(self, limit: Duration) -> Self {
        self.set(|settings| settings.watch.time_limit = Some(limit))
    }

    /// Calls `callback` about once per round of the solver. If it breaks, the fit stops as at a
    /// [`time_limit`](Self::time_limit), with [`Status::Cancelled`](crate::Status::Cancelled).
    pub fn progress(
        self,
        callback: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        self.set(|settings| settings.watch.callback = Some(Arc::new(callback)))
    }
}

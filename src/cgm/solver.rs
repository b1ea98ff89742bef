//! The solver's loop and its stopping rule.

use super::newton::Newton;
use super::pace::Pace;
use super::survey::{Manner, Quota, Scene, Survey};
use super::{Certificate, Feature, Problem, Settings, Solution};
use crate::error::{check_non_negative, check_positive};
use crate::loss::Link;
use crate::{Error, Result, Status};

/// The share of the loss saved that counts as nothing, if the fit is perfect.
pub(super) const ROUNDING: f64 = 1e-14;
/// The share of the allowed gap that is not worth chasing.
pub(super) const NEGLIGIBLE: f64 = 0.4;
/// The share of the loss saved by free powers that the tolerance may be relative to.
const FREE_SHARE: f64 = 1e-3;
/// The least share of the loss saved that the tolerance is relative to, where a perfect fit may
/// need an infinite η.
pub(super) const SATURATED: f64 = 1e-6;

/// The rounds that must be left to risk a certified fit on merging its last pairs of knots.
const TIDY_ROUNDS: usize = 50;

/// Asked once a round whether to stop, and why.
pub(super) type Watch<'a> = &'a mut dyn FnMut(&Certificate) -> Option<Status>;

/// Solves one problem for any sequence of budgets, each from the solution before.
#[derive(Debug)]
pub struct Solver {
    pub(super) newton: Newton,
    pub(super) survey: Survey,
    settings: Settings,
    constant_loss: f64,
    null_loss: f64,
    tau_scale: f64,
    /// The budget that the model was last optimised for.
    tau: f64,
    /// The gap that was last aimed at.
    goal: f64,
}

/// The state of the certificate in one round.
struct Bound {
    gap: f64,
    lambda: f64,
    /// The gap that is good enough.
    goal: f64,
}

impl Solver {
    /// Checks the problem and fits the model without knots.
    ///
    /// # Errors
    /// Names the input or the setting that is out of range or of the wrong length.
    pub fn new(problem: Problem, settings: Settings) -> Result<Self> {
        settings.validate()?;
        problem.validate(&settings)?;
        let newton = Newton::new(problem)?;
        let loss = newton.fit.loss;
        let cheapest =
            newton.problem.features.iter().map(Feature::price_of_a_rise).reduce(f64::min);
        let scale = 4.0 * newton.fit.typical_step();
        let tau_scale = cheapest.unwrap_or(1.0) * if scale.is_normal() { scale } else { 1.0 };
        let (survey, defaults) = (Survey::default(), Settings::default());
        let mut solver = Self {
            newton,
            survey,
            settings: defaults,
            constant_loss: loss,
            null_loss: loss,
            tau_scale,
            tau: 0.0,
            goal: 0.0,
        };
        if solver.newton.problem.bounds.is_some() || !solver.newton.active.terms().is_empty() {
            solver.null_loss = solver.solve(0.0)?.loss;
            solver.constant_loss = loss.max(solver.null_loss);
            solver.newton.active.keep_as_null();
        }
        solver.settings = settings;
        Ok(solver)
    }

    /// Minimises the loss within the budget `tau`.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless `tau` is finite and non-negative.
    pub fn solve(&mut self, tau: f64) -> Result<Certificate> {
        self.run(tau, None, &mut |_| None)
    }

    /// Like [`solve`](Self::solve), but shows `watch` a certificate before each round, and stops
    /// with the status that it returns. That certificate's gap is true, but may be loose.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve).
    pub fn solve_watched(&mut self, tau: f64, watch: Watch) -> Result<Certificate> {
        self.run(tau, None, watch)
    }

    /// Like [`solve_watched`](Self::solve_watched), but stops at an absolute `gap`.
    ///
    /// # Errors
    /// Also if `gap` is not finite and positive.
    pub fn solve_within(&mut self, tau: f64, gap: f64, watch: Watch) -> Result<Certificate> {
        check_positive("gap", gap)?;
        self.run(tau, Some(gap), watch)
    }

    fn run(&mut self, tau: f64, gap: Option<f64>, watch: Watch) -> Result<Certificate> {
        check_non_negative("tau", tau)?;
        self.newton.aim_at(self.settings.tolerance);
        let certificate = match self.newton.problem.bounds {
            None => self.descend(tau, gap, 0, watch),
            Some(bounds) => self.descend_within(bounds, tau, gap, watch),
        };
        if self.newton.fit.is_finite() && certificate.lambda.is_finite() {
            return Ok(certificate);
        }
        Err(Error::Overflow { what: "the gradient of the loss".into() })
    }

    /// Fully-corrective conditional gradient, from round number `iterations` on.
    pub(super) fn descend(
        &mut self,
        tau: f64,
        gap: Option<f64>,
        iterations: usize,
        watch: Watch,
    ) -> Certificate {
        self.adapt_to(tau);
        let (loss, status) = (self.newton.fit.loss, Status::IterationLimit);
        let mut certificate = Certificate { tau, loss, gap: loss, lambda: 0.0, status, iterations };
        let (mut pace, mut has_fallen, mut may_tidy) = (Pace::new(), true, true);
        let stop = loop {
            let mut bound = self.certify(tau, gap, false);
            // An open gap of the working set is no reason to look further, unless it is stuck.
            if bound.gap <= bound.goal || !has_fallen {
                bound = self.certify(tau, gap, true);
            }
            if bound.gap <= bound.goal {
                let has_time = certificate.iterations + TIDY_ROUNDS < self.settings.max_iterations;
                if !(std::mem::take(&mut may_tidy) && has_time && self.survey.can_merge()) {
                    break Status::Converged;
                }
                self.improve(tau, Manner::Merging);
                certificate.iterations += 1;
                continue;
            }
            let loss = self.newton.fit.loss;
            pace.record(has_fallen, loss, bound.gap, bound.goal);
            certificate = Certificate { loss, gap: loss, lambda: bound.lambda, ..certificate };
            if !has_fallen && pace.is_stuck() && self.is_slack(tau, bound.goal) {
                break Status::SlackBudget;
            }
            if let Some(status) = self.limit_reached(&certificate, &pace, watch) {
                break status;
            }
            has_fallen =
                self.improve(tau, if pace.is_stuck() { Manner::Careful } else { Manner::Usual });
            certificate.iterations += 1;
        };
        let Bound { gap, lambda, goal } = self.certify(tau, gap, true);
        let loss = self.newton.fit.loss;
        let is_slack = stop == Status::Converged && self.is_slack(tau, goal);
        let status = if is_slack { Status::SlackBudget } else { stop };
        Certificate { loss, gap, lambda, status, ..certificate }
    }

    /// Moves the weights of the knots held to a new budget.
    fn adapt_to(&mut self, tau: f64) {
        let spent = self.newton.active.spent();
        if spent > tau * (1.0 + ROUNDING) {
            self.newton.shrink_to(tau);
            self.survey.expire();
        }
        let can_move = self.newton.multiplier > 0.0 || spent > tau;
        if tau != self.tau && can_move && self.settings.max_iterations > 0 {
            self.newton.step(tau, &[], self.quota(tau, Manner::Usual));
            self.survey.expire();
        }
        self.tau = tau;
    }

    fn limit_reached(&self, round: &Certificate, pace: &Pace, watch: Watch) -> Option<Status> {
        // A vertex has up to five knots.
        let is_full = self.newton.active.n_knots() + 5 > self.settings.max_knots;
        if pace.is_stuck() && is_full {
            Some(Status::KnotLimit)
        } else if pace.has_stalled() {
            Some(Status::Stalled)
        } else if round.iterations >= self.settings.max_iterations {
            Some(Status::IterationLimit)
        } else {
            watch(round)
        }
    }

    /// Adds the strongest violators and re-optimises. Returns whether the loss fell.
    fn improve(&mut self, tau: f64, manner: Manner) -> bool {
        if manner == Manner::Careful {
            self.newton.take_care();
        }
        let quota = self.quota(tau, manner);
        let candidates = self.survey.strongest(self.newton.active.n_knots(), quota);
        self.survey.expire();
        self.newton.step(tau, &candidates, quota)
    }

    pub(super) fn quota(&self, tau: f64, manner: Manner) -> Quota {
        let least_violation = NEGLIGIBLE * self.goal / tau;
        Quota { least_violation, max_knots: self.settings.max_knots, manner }
    }

    /// The gap that is good enough for the current fit. Its knots have saved `least_saved` or more,
    /// which is known even where one wild row swamps the loss.
    pub(super) fn goal(&self, least_saved: f64) -> f64 {
        let (Newton { problem, active, fit, .. }, tolerance) =
            (&self.newton, self.settings.tolerance);
        let saved = |null: f64| (null * (1.0 - ROUNDING) - fit.loss).max(null.min(least_saved));
        // Free powers that separate the rows have no optimum, so they need some tolerance too.
        let saved_freely = FREE_SHARE * (self.constant_loss - self.null_loss);
        let relative = tolerance * fit.loss.min(saved(self.null_loss).max(saved_freely));
        let rounding = ROUNDING * (saved(self.constant_loss) + 10.0 * fit.typical_gain())
            + fit.resolution()
            + active.spent() * fit.lambda_noise();
        let floor = match problem.loss.link() {
            Link::Identity => rounding,
            _ => rounding.max(tolerance * SATURATED * saved(self.constant_loss)),
        };
        relative.max(floor.min(tolerance * self.constant_loss)).max(fit.underflow())
    }

    /// The gap over the working set, or over `all` features.
    fn certify(&mut self, tau: f64, absolute_goal: Option<f64>, all: bool) -> Bound {
        let slopes = self.newton.active.slopes();
        let goal = absolute_goal.unwrap_or_else(|| self.goal(-slopes.along_weights));
        self.goal = goal;
        let Newton { problem, active, fit, multiplier, .. } = &self.newton;
        let (features, residuals) = (&problem.features, &fit.residuals);
        let slack = if tau > 0.0 { NEGLIGIBLE * goal / tau } else { 0.0 };
        let scene = Scene { features, active, residuals, multiplier: *multiplier, slack };
        // The model itself is a feasible direction. Where knots are so cheap that rounding hides
        // their gain from the scan, it gives the larger λ. Without knots `max` drops the NaN.
        let lambda = self.survey.scan(&scene, all).max(-slopes.along_weights / active.spent());

        // The first-order bound needs the free powers at their optimum. The loss is always one.
        let free_gain = (slopes.free_gain - fit.resolution()).max(0.0);
        let is_bound = free_gain <= 1e-8 * fit.typical_gain();
        let linear = (slopes.along_weights + tau * lambda).max(f64::EPSILON * tau * lambda);
        // What is left of their gradient, times a generous guess at how far they have to go: both
        // alone, and along with knots that are themselves only `linear` from their optimum.
        let joint_gain = (slopes.joint_gain - fit.resolution()).max(0.0);
        let linear = linear
            + 16.0 * free_gain.sqrt() * (fit.typical_gain() + slopes.free_size).sqrt()
            + 8.0 * (joint_gain + joint_gain.sqrt() * linear.sqrt());
        let gap = if is_bound { linear.min(fit.loss) } else { fit.loss };
        Bound { gap: gap.max(0.0), lambda, goal }
    }

    /// Whether some budget is left, no feature has a λ that rounding does not explain, and the
    /// weights held are within `goal` of their optimum, which under a shape λ does not imply.
    fn is_slack(&mut self, tau: f64, goal: f64) -> bool {
        let Newton { problem, active, fit, .. } = &mut self.newton;
        let is_noise = |(index, lambda): (usize, f64)| {
            lambda * problem.features[index].price_of_a_rise() <= 2e3 * fit.lambda_noise()
        };
        let is_perfect = fit.loss <= ROUNDING * (self.constant_loss - fit.loss);
        let slopes = active.slopes();
        let is_settled = slopes.free_gain <= ROUNDING * fit.typical_gain() + fit.resolution()
            && slopes.along_weights.abs() <= goal + 1e3 * active.spent() * fit.lambda_noise();
        active.spent() < tau * (1.0 - 1e-6)
            && (is_perfect || (self.survey.current().all(is_noise) && is_settled))
    }

    /// The current model.
    ///
    /// # Errors
    /// [`Error::Overflow`] if it cannot be written in a feature's own units.
    pub fn solution(&self) -> Result<Solution> {
        self.newton.active.solution()
    }

    /// The loss of the best model without knots.
    pub fn null_loss(&self) -> f64 {
        self.null_loss
    }

    /// A budget that buys a few rises as large as a typical residual of the constant model. It is
    /// finite and positive, and a wild target moves it only as much as it moves the fit.
    pub fn tau_scale(&self) -> f64 {
        self.tau_scale
    }

    /// η of each row, with its offset.
    pub fn predictions(&self) -> &[f64] {
        &self.newton.fit.eta
    }

    /// The derivative of the weighted loss in each row's η.
    pub fn residuals(&self) -> &[f64] {
        &self.newton.fit.residuals
    }

    /// Changes the tolerance for the next solves.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless it is finite and positive.
    pub fn set_tolerance(&mut self, tolerance: f64) -> Result<()> {
        check_positive("tolerance", tolerance)?;
        self.settings.tolerance = tolerance;
        Ok(())
    }
}

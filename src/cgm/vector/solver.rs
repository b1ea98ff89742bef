//! The solver's loop and its certificate.

use super::newton::Plan;
use super::oracle::{Marks, Survey};
use super::softmax::Sample;
use super::step::Descent;
use super::term::Term;
use crate::cgm::solver::{NEGLIGIBLE, ROUNDING, SATURATED};
use crate::cgm::{Basis, Certificate, Feature, Settings, Solution};
use crate::error::check_non_negative;
use crate::simd::dot;
use crate::{Error, Result, Status};

/// Rounds in a row without progress after which rounding has won.
const PATIENCE: usize = 6;
/// The share of its gain that a Newton step may leave ungained while all goes well.
const INEXACTNESS: f64 = 0.02;

/// Solves one problem for any sequence of budgets, each from the solution before.
#[derive(Debug)]
pub(crate) struct Solver {
    descent: Descent,
    survey: Survey,
    settings: Settings,
    /// The weights are held divided by this, so that squares of gradients stay in range.
    weight_unit: f64,
    null_loss: f64,
    tau_scale: f64,
}

/// The state of the certificate in one round.
#[derive(Clone, Copy)]
struct Bound {
    gap: f64,
    lambda: f64,
    /// The gap that is good enough.
    goal: f64,
    /// What the knots held save per unit of budget.
    multiplier: f64,
}

/// How the rounds of one solve have fared.
#[derive(Clone, Copy, Default)]
struct Pace {
    least_gap: Option<f64>,
    /// The rounds since the gap last fell clearly.
    slow_rounds: i32,
    /// The last of them in which the model did not move either.
    idle_rounds: usize,
}

impl Pace {
    fn record(&mut self, gap: f64, has_moved: bool) {
        if self.least_gap.is_none_or(|least| gap < 0.7 * least) {
            *self = Self { least_gap: Some(gap), ..Self::default() };
        } else {
            self.slow_rounds = self.slow_rounds.saturating_add(1);
            self.idle_rounds = if has_moved { 0 } else { self.idle_rounds + 1 };
        }
    }
}

impl Solver {
    /// Refuses, by name, a basis that has no vector-valued form here.
    pub(crate) fn check_basis(basis: Basis) -> Result<()> {
        let plain = Basis::default();
        let what = match basis {
            Basis { degree, .. } if degree > 1 => format!("degree {degree}"),
            Basis { tails, .. } if tails != plain.tails => format!("the choice of {tails:?} tails"),
            Basis { shape, .. } if shape != plain.shape => format!("the shape {shape:?}"),
            _ => return Ok(()),
        };
        Err(Error::Unsupported { what: format!("{what} in a multiclass model") })
    }

    /// Fits the model without knots. Each of the `n_classes` must have a row, the `weights` must
    /// be positive, and the `features` must pass [`check_basis`](Self::check_basis).
    pub(crate) fn new(
        features: Vec<Feature>,
        classes: Vec<u32>,
        n_classes: usize,
        weights: Option<&[f64]>,
        settings: Settings,
    ) -> Result<Self> {
        let mut weights = weights.map_or_else(|| vec![1.0; classes.len()], <[f64]>::to_vec);
        let weight_unit = weights.iter().copied().fold(0.0, f64::max);
        weights.iter_mut().for_each(|weight| *weight /= weight_unit);
        let descent = Descent::new(Sample { classes, weights, n_classes })?;
        let cheapest = features.iter().map(Feature::price_of_a_rise).reduce(f64::min);
        Ok(Self {
            null_loss: descent.fit.loss,
            descent,
            survey: Survey::new(features, n_classes),
            settings,
            weight_unit,
            tau_scale: 8.0 * cheapest.unwrap_or(1.0),
        })
    }

    /// Minimises the loss within the budget `tau`, to the tolerance or else to an absolute `gap`.
    /// Before each round `watch` sees a true but loose certificate, and may give a reason to stop.
    pub(crate) fn solve(
        &mut self,
        tau: f64,
        gap: Option<f64>,
        watch: &mut dyn FnMut(&Certificate) -> Option<Status>,
    ) -> Result<Certificate> {
        check_non_negative("tau", tau)?;
        let goal = gap.map(|gap| gap / self.weight_unit);
        if self.descent.model.spent() > tau {
            self.descent.shrink_to(tau);
        }
        let (mut iterations, mut pace, mut has_moved) = (0, Pace::default(), true);
        let stop = loop {
            self.survey.reset(&self.descent.fit.residuals);
            let mut bound = self.certify(tau, goal, !has_moved);
            if bound.gap <= bound.goal {
                bound = self.certify(tau, goal, true);
            }
            if bound.gap <= bound.goal {
                break if self.is_slack(tau) { Status::SlackBudget } else { Status::Converged };
            }
            // The gap per unit of budget, which unlike the gap itself is not capped by the loss.
            let used = self.descent.model.spent() / tau;
            pace.record(bound.lambda - bound.multiplier * used, has_moved);
            let loose = Bound { gap: self.descent.fit.loss, ..bound };
            let round = self.certificate(tau, loose, Status::IterationLimit, iterations);
            if let Some(status) =
                self.limit_reached(&round, pace.idle_rounds).or_else(|| watch(&round))
            {
                break status;
            }
            has_moved = self.improve(tau, bound, pace);
            iterations += 1;
        };
        let bound = self.certify(tau, goal, true);
        let certificate = self.certificate(tau, bound, stop, iterations);
        if certificate.loss.is_finite() && certificate.lambda.is_finite() {
            return Ok(certificate);
        }
        Err(Error::Overflow { what: "the gradient of the loss".into() })
    }

    fn limit_reached(&self, round: &Certificate, idle_rounds: usize) -> Option<Status> {
        // A vertex has about one knot per class.
        let Descent { model, sample, .. } = &self.descent;
        let is_full = model.n_knots() + sample.n_classes > self.settings.max_knots;
        if idle_rounds > 0 && self.is_slack(round.tau) {
            Some(Status::SlackBudget)
        } else if idle_rounds > 0 && is_full {
            Some(Status::KnotLimit)
        } else if idle_rounds >= PATIENCE {
            Some(Status::Stalled)
        } else {
            (round.iterations >= self.settings.max_iterations).then_some(Status::IterationLimit)
        }
    }

    /// Adds the strongest violators and takes a step. Returns whether that was progress.
    fn improve(&mut self, tau: f64, bound: Bound, pace: Pace) -> bool {
        let Pace { idle_rounds, slow_rounds, .. } = pace;
        let (n_knots, spent) = (self.descent.model.n_knots(), self.descent.model.spent());
        let count = match idle_rounds {
            0 => 4 + n_knots / 3,
            // On degenerate data, new knots can push each other out again.
            _ => 1 - idle_rounds % 2,
        };
        // Weaker violators would not keep the gap above its goal.
        let least = bound.multiplier + 2.0 * NEGLIGIBLE * bound.goal / tau;
        let mut candidates = self.survey.take_candidates();
        candidates.truncate(count);
        let mut n_held = n_knots;
        candidates.retain(|candidate| {
            n_held += candidate.knots.len();
            candidate.lambda > least && n_held <= self.settings.max_knots
        });
        // The quadratic model holds only nearby, so a far budget is reached by doubling.
        let budget = tau.min(self.tau_scale.max(2.0 * spent));
        // The iterations overlook what only several features together can do, unless pressed.
        let inexactness = INEXACTNESS * 0.1_f64.powi(slow_rounds.clamp(2, 12) - 2);
        let plan = Plan { budget, inexactness, is_careful: idle_rounds > 0 };
        // Weights that are about to grow resist turning that much less.
        let multiplier = bound.multiplier.max(self.descent.multiplier) * (spent / budget).min(1.0);
        self.descent.step(candidates, multiplier, plan) || self.descent.model.spent() > 1.4 * spent
    }

    /// The gap over the working set, or over `all` features.
    fn certify(&mut self, tau: f64, absolute_goal: Option<f64>, all: bool) -> Bound {
        let Descent { model, fit, intercept_gain, .. } = &self.descent;
        let slope_along = |term: &Term| {
            let mut gradient = vec![0.0; term.values.len()];
            term.gather(&fit.residuals, &mut gradient);
            dot(&gradient, &term.values)
        };
        let (slope, spent) = (model.terms.iter().map(slope_along).sum::<f64>(), model.spent());
        // By convexity the knots have saved at least minus the slope, which has more digits.
        let saved = (self.null_loss * (1.0 - ROUNDING) - fit.loss).max(-slope);
        let tolerance = self.settings.tolerance;
        let floor =
            (ROUNDING * saved + spent * self.lambda_noise()).max(tolerance * SATURATED * saved);
        let relative_goal = tolerance * fit.loss.min(saved);
        let goal =
            absolute_goal.unwrap_or(relative_goal.max(floor.min(tolerance * self.null_loss)));

        let multiplier = if spent > 0.0 { (-slope / spent).max(0.0) } else { 0.0 };
        let allowed = if tau > 0.0 { (goal - slope) / tau } else { 0.0 };
        let lambda = self.survey.scan(&model.terms, Marks { multiplier, allowed }, all);
        // The first-order bound needs the intercept at its optimum. The loss is always one.
        let is_bound = *intercept_gain <= 1e-6 * goal + 1e-24 * fit.residual_size;
        let linear = (slope + tau * lambda).max(f64::EPSILON * tau * lambda);
        let gap = if is_bound { linear.min(fit.loss) } else { fit.loss };
        Bound { gap, lambda, goal, multiplier }
    }

    /// The λ that rounding can account for.
    fn lambda_noise(&self) -> f64 {
        self.descent.fit.noise / (self.descent.sample.classes.len() as f64).sqrt()
    }

    /// Whether some budget is left, and no feature has a λ that rounding does not explain.
    fn is_slack(&self, tau: f64) -> bool {
        let Descent { model, fit, .. } = &self.descent;
        let is_noise = |(feature, lambda): (&Feature, f64)| {
            lambda * feature.penalty <= 1e3 * self.lambda_noise()
        };
        let is_perfect = fit.loss <= ROUNDING * (self.null_loss - fit.loss);
        model.spent() < tau * (1.0 - 1e-6) && (is_perfect || self.survey.current().all(is_noise))
    }

    /// In the caller's weights.
    fn certificate(
        &self,
        tau: f64,
        bound: Bound,
        status: Status,
        iterations: usize,
    ) -> Certificate {
        let [loss, gap, lambda] =
            [self.descent.fit.loss, bound.gap, bound.lambda].map(|value| value * self.weight_unit);
        Certificate { tau, loss, gap, lambda, status, iterations }
    }

    /// The current model, as one additive function per class. All have the same terms and knots.
    pub(crate) fn solutions(&self) -> Result<Vec<Solution>> {
        self.descent.model.solutions()
    }

    /// The loss of the best model without knots.
    pub(crate) fn null_loss(&self) -> f64 {
        self.null_loss * self.weight_unit
    }

    /// A budget that buys a few rises of the size that changes a class's odds markedly.
    pub(crate) fn tau_scale(&self) -> f64 {
        self.tau_scale
    }
}

//! The corrective step for any loss: a damped Newton step that never raises it.

use super::Problem;
use super::bounds::Penalty;
use super::corrective::{ActiveSet, Step};
use super::objective::{Change, Fit, Objective, starting_intercept};
use super::survey::{Candidate, Manner, Quota, Scene, Survey};
use crate::{Error, Result, simd};

/// The Hessian is rebuilt when its squared relative error along a step exceeds this.
const STALE: f64 = 0.05;
/// Where [`Newton::floor`] starts, so that only directions that leave all predictions alone look
/// dependent.
const USUAL_FLOOR: f64 = 1e-8;
/// Where it ends while steps succeed, so that saturated rows keep moving at full speed.
const LOWEST_FLOOR: f64 = 1e-16;
/// An estimated Hessian misses when it is off by this share along a step. After a few misses the
/// exact one takes over.
const MISS: f64 = 0.25;
const MAX_MISSES: usize = 3;
/// Where [`Newton::dust`] starts: no reader of the model would notice so small an effect.
const DUST: f64 = 1e-9;
/// The range of [`Newton::imbalance`]. The gap can be too small by about this share of the loss.
const LEAST_IMBALANCE: f64 = 1e-13;
const MOST_IMBALANCE: f64 = 1e-10;
/// Rounds on predicted residuals between two passes over the rows.
const MAX_FORESIGHT: usize = 8;
/// A step must keep this share of its slope's promise, or it might swing to and fro for ever.
const SUFFICIENT: f64 = 0.01;
/// Steps over which the rounding errors of a gradient that is not measured may add up.
const MAX_CARRIED: usize = 12;
/// Failed steps in a row before giving up. Each shortens the next fourfold.
const MAX_FAILURES: usize = 30;
/// The relative error of the budget in use, when knots nearly coincide.
const BUDGET_NOISE: f64 = 1e-8;

/// The model, its fit to the rows, and the state of the Hessian.
#[derive(Debug)]
pub(super) struct Newton {
    pub problem: Problem,
    pub penalty: Option<Penalty>,
    pub active: ActiveSet,
    pub fit: Fit,
    /// The budget's multiplier in the last step.
    pub multiplier: f64,
    trial: Fit,
    /// A row's curvature is raised until its own Newton step is no longer than this.
    radius: f64,
    /// No row's curvature counts for less than this share of the mean. It restrains the saturated
    /// rows, which the radius cannot because they have no gradient.
    floor: f64,
    hessian: Hessian,
    misses: usize,
    /// Steps since the gradient was last measured on the rows.
    n_carried: usize,
    foresight: Survey,
    /// How far rounding has left the loss above its lowest value since the last restart.
    setback: f64,
    /// The share of `scale` up to which a knot's effect counts as nothing.
    dust: f64,
    /// How closely the intercept is optimised: see [`Fit::balance`].
    imbalance: f64,
    /// A typical residual of the constant model, as a change of η.
    scale: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hessian {
    Fresh,
    Usable,
    Stale,
}

impl Newton {
    /// Starts at the best constant.
    pub(super) fn new(problem: Problem) -> Result<Self> {
        let (mut fit, start) = (Fit::new(problem.y.len()), starting_intercept(&problem));
        let objective = Objective { problem: &problem, penalty: None };
        fit.set(objective, |_, eta| eta.iter_mut().for_each(|eta| *eta += start), None);
        let intercept = start + fit.balance(objective, LEAST_IMBALANCE);
        if !(fit.is_finite() && intercept.is_finite()) {
            return Err(Error::Overflow { what: "the loss of the constant model".into() });
        }
        let mut active = ActiveSet::new(&problem.features, intercept, &fit.residuals);
        active.settle(&fit.residuals);
        let (trial, scale) = (fit.clone(), fit.typical_step());
        let (radius, hessian) = (f64::INFINITY, Hessian::Stale);
        let mut newton = Self {
            problem,
            penalty: None,
            active,
            fit,
            multiplier: 0.0,
            trial,
            radius,
            floor: USUAL_FLOOR,
            hessian,
            misses: 0,
            n_carried: 0,
            foresight: Survey::default(),
            setback: 0.0,
            dust: DUST,
            imbalance: MOST_IMBALANCE,
            scale,
        };
        newton.rebuild_hessian();
        Ok(newton)
    }

    /// Prepares for a solve with this relative `tolerance`.
    pub(super) fn aim_at(&mut self, tolerance: f64) {
        self.dust = DUST;
        self.imbalance = (1e-4 * tolerance).clamp(LEAST_IMBALANCE, MOST_IMBALANCE);
    }

    /// Starts afresh after steps that got nowhere, which may have swept up a needed knot as dust.
    pub(super) fn take_care(&mut self) {
        self.dust = 1e-5 * DUST;
        self.distrust_hessian();
    }

    /// Adds the `candidates` and re-optimises all weights within the budget `tau`. Returns
    /// whether the loss fell by more than rounding explains.
    pub(super) fn step(&mut self, tau: f64, candidates: &[Candidate], mut quota: Quota) -> bool {
        let checkpoint = self.active.checkpoint();
        let is_new = |candidate: &&Candidate| !self.active.has_term(candidate.feature);
        let n_terms = self.active.terms().len() + candidates.iter().filter(is_new).count();
        if self.hessian == Hessian::Stale || self.has_outgrown_estimate(n_terms) {
            self.rebuild_hessian_for(n_terms);
        }
        for _ in 0..MAX_FAILURES {
            let carries = quota.manner == Manner::Usual && self.can_carry_gradient();
            let step = self.minimize_model(tau, candidates, quota, carries);
            let change = self.evaluate_trial();
            let noise = self.fit.loss_noise();
            let error = (step.decrease + change.slope + change.bend).abs();
            self.misses += usize::from(error > MISS * change.bend + noise);
            // Damping cures only the errors of the Hessian, so it must not answer those of rounding.
            let rise_allowed = match self.hessian {
                Hessian::Fresh => {
                    1e3 * noise + BUDGET_NOISE * step.multiplier.min(self.multiplier) * tau
                }
                _ => noise,
            };
            if change.decrease >= SUFFICIENT * (-change.slope).max(0.0) - rise_allowed {
                // After a fall larger than what is left, the old gradient's errors would dominate.
                self.accept_trial(carries && change.decrease <= self.trial.loss);
                self.multiplier = step.multiplier;
                self.radius *= 2.0;
                self.floor = (0.25 * self.floor).max(LOWEST_FLOOR);
                let is_stale = change.mismatch > STALE && change.decrease > noise;
                self.hessian = if is_stale { Hessian::Stale } else { Hessian::Usable };
                let gain = change.decrease - self.setback;
                self.setback = (-gain).max(0.0);
                return gain > noise;
            }
            self.active.restore(&checkpoint, &self.fit.residuals);
            // Merging knots and looking ahead can fail with a perfect Hessian.
            let manner = std::mem::replace(&mut quota.manner, Manner::Careful);
            if manner == Manner::Merging {
                self.active.rebuild_directions();
                continue;
            }
            let looked_ahead =
                manner == Manner::Usual && self.active.design().estimates_up_to().is_some();
            if self.hessian == Hessian::Fresh && !looked_ahead {
                self.radius = 0.25 * self.radius.min(change.length).min(1e3 * self.longest_step());
                self.floor = (16.0 * self.floor).clamp(USUAL_FLOOR, 1.0);
            }
            self.rebuild_hessian();
        }
        self.active.settle(&self.fit.residuals);
        false
    }

    /// Whether the Hessian gives the gradient after a step, to well within the tolerance.
    fn can_carry_gradient(&self) -> bool {
        let is_exact = self.problem.loss.is_quadratic() && self.penalty.is_none();
        let is_undamped = self.radius == f64::INFINITY && self.floor <= USUAL_FLOOR;
        let has_room = self.imbalance == MOST_IMBALANCE && self.n_carried < MAX_CARRIED;
        is_exact && is_undamped && has_room && self.active.design().advances_cheaply()
    }

    /// Minimises the quadratic model, going on to add the knots that the model itself calls for
    /// where that saves enough passes over the rows. If it `carries` the gradient, that ends up at
    /// the minimum.
    fn minimize_model(
        &mut self,
        tau: f64,
        candidates: &[Candidate],
        quota: Quota,
        carries: bool,
    ) -> Step {
        let (features, residuals) = (&self.problem.features[..], &self.fit.residuals[..]);
        let has_histograms = self.active.design().estimates_up_to().is_some();
        // Smooth atoms are so alike that a step often drops the wrong one.
        let is_smooth =
            |candidate: &Candidate| features[candidate.feature].data.basis().is_smooth();
        let goes_on =
            quota.manner == Manner::Usual && (has_histograms || candidates.iter().any(is_smooth));
        let (mut candidates, mut decrease) = (candidates.to_vec(), 0.0);
        let mut rounds_left = if goes_on { MAX_FORESIGHT } else { 0 };
        loop {
            self.active.enter_all(
                &candidates,
                features,
                residuals,
                quota.manner == Manner::Merging,
            );
            let start = (rounds_left > 0 || carries).then(|| self.active.mark(residuals));
            let step = self.active.minimize(tau, self.dust * self.scale, residuals);
            decrease += step.decrease;
            let Some(start) = start else { return Step { decrease, ..step } };
            self.active.advance_from(start, residuals);
            candidates = if rounds_left == 0 {
                Vec::new()
            } else if has_histograms {
                let (active, multiplier) = (&self.active, step.multiplier);
                let slack = quota.least_violation;
                self.foresight.foresee(&Scene { features, active, residuals, multiplier, slack });
                self.foresight.strongest(active.n_knots(), quota)
            } else {
                self.active.regrets(quota.least_violation, residuals)
            };
            if candidates.is_empty() {
                return Step { decrease, ..step };
            }
            rounds_left -= 1;
        }
    }

    /// More than any sensible change of a prediction.
    fn longest_step(&self) -> f64 {
        self.fit.eta.iter().chain(&self.problem.y).fold(1.0, |longest, x| x.abs().max(longest))
    }

    /// Shrinks the model to the budget `tau`.
    pub(super) fn shrink_to(&mut self, tau: f64) {
        self.active.shrink_to(tau, &self.fit.residuals);
        self.refit();
    }

    /// Catches up with a change of the model or the objective that was not a step.
    pub(super) fn refit(&mut self) {
        self.evaluate_trial();
        self.accept_trial(false);
        self.distrust_hessian();
        self.setback = 0.0;
    }

    /// Brings the fit up to date without moving the intercept.
    pub(super) fn predict(&mut self) {
        self.evaluate_trial();
        std::mem::swap(&mut self.fit, &mut self.trial);
        self.active.settle(&self.fit.residuals);
    }

    /// Has the Hessian rebuilt before the next step, without its rounding errors or its damping.
    fn distrust_hessian(&mut self) {
        (self.radius, self.floor) = (f64::INFINITY, self.floor.min(USUAL_FLOOR));
        self.hessian = Hessian::Stale;
    }

    fn evaluate_trial(&mut self) -> Change {
        let objective = Objective { problem: &self.problem, penalty: self.penalty.as_ref() };
        let (predict, curvature) = self.active.predictor();
        self.trial.set(objective, predict, Some((&self.fit, curvature)))
    }

    fn accept_trial(&mut self, has_gradient: bool) {
        std::mem::swap(&mut self.fit, &mut self.trial);
        let objective = Objective { problem: &self.problem, penalty: self.penalty.as_ref() };
        let shift = self.fit.balance(objective, self.imbalance);
        *self.active.intercept_mut() += shift;
        if has_gradient && shift == 0.0 {
            self.n_carried += 1;
            return self.active.settle_advanced(&self.fit.residuals);
        }
        self.n_carried = 0;
        self.active.settle(&self.fit.residuals);
    }

    /// Whether the Hessian is an estimate that steers badly or has no room for so many terms.
    fn has_outgrown_estimate(&self, n_terms: usize) -> bool {
        let most = self.active.design().estimates_up_to();
        most.is_some_and(|most| n_terms > most || self.misses > MAX_MISSES)
    }

    fn rebuild_hessian(&mut self) {
        self.rebuild_hessian_for(self.active.terms().len());
    }

    fn rebuild_hessian_for(&mut self, n_terms: usize) {
        if self.has_outgrown_estimate(n_terms) {
            self.active.make_exact(&self.problem.features, &self.fit.residuals);
        }
        let objective = Objective { problem: &self.problem, penalty: self.penalty.as_ref() };
        let (fit, weights) = (&self.fit, self.problem.weights.as_deref());
        let total_weight = weights.map_or(fit.eta.len() as f64, simd::sum);
        let damped_sum = fit.residual_size() / self.radius;
        let least = self.floor * fit.curvature_sum().max(damped_sum) / total_weight;
        self.active.set_curvature(&fit.residuals, |curvature| {
            objective.curvature(&fit.eta, curvature);
            for (row, curvature) in curvature.iter_mut().enumerate() {
                let least = least * weights.map_or(1.0, |weights| weights[row]);
                let damped = fit.residuals[row].abs() / self.radius;
                *curvature = curvature.max(damped).max(least).max(f64::MIN_POSITIVE);
            }
        });
        self.hessian = Hessian::Fresh;
    }
}

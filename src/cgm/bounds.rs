//! Bounds on the values of a univariate function, by the method of multipliers.
//!
//! Knots are on data values, so the function is bounded everywhere once it is at the rows. Each
//! row gets a quadratic penalty beyond its bounds, shifted by its multipliers, and the solver
//! loop minimises that. What little of the bounds is still broken, a last shrinking takes back.

use std::cmp::Ordering;

use super::newton::Newton;
use super::objective::Fit;
use super::solver::Watch;
use super::{Certificate, Feature, Solver};
use crate::loss::Link;
use crate::{Error, Result, Status, simd};

/// The penalty's curvature over the loss's, at first. Each update of the multipliers gains up to
/// that factor, but the stiffer the penalty, the more its kinks upset Newton's method.
const LEAST_STIFFNESS: f64 = 10.0;
/// It grows up to this while the updates gain little.
const MOST_STIFFNESS: f64 = 1e6;
/// Updates of the multipliers allowed for one budget.
const MAX_UPDATES: usize = 60;

pub(super) fn validate([lower, upper]: [f64; 2], features: &[Feature]) -> Result<()> {
    if lower.partial_cmp(&upper) != Some(Ordering::Less) {
        let (name, expected) = ("upper bound", "above the lower bound");
        let value = if lower.is_nan() { lower } else { upper };
        return Err(Error::InvalidParameter { name, expected, value });
    }
    let what = match features {
        [_, _, ..] => "bounding a model of several features",
        [feature] if feature.data.basis().is_smooth() => "bounding a spline of degree 2 or 3",
        [feature] if feature.data.basis().order() < feature.data.basis().degree => {
            "bounding a spline whose tails are not flat"
        }
        _ => return Ok(()),
    };
    Err(Error::Unsupported { what: what.into() })
}

/// Σ ½·stiffness·(distance beyond a shifted bound)².
#[derive(Clone, Debug)]
pub(super) struct Penalty {
    bounds: [f64; 2],
    rows: Vec<Row>,
    /// The best constant within the bounds, once it is known.
    null_height: f64,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    offset: f64,
    stiffness: f64,
    /// Positive at the upper bound, negative at the lower.
    multiplier: f64,
}

impl Penalty {
    fn new(bounds: [f64; 2], n_rows: usize, offset: Option<&[f64]>) -> Self {
        let offset = |row: usize| offset.map_or(0.0, |offset| offset[row]);
        let row = |row| Row { offset: offset(row), stiffness: 0.0, multiplier: 0.0 };
        Self { bounds, rows: (0..n_rows).map(row).collect(), null_height: f64::NAN }
    }

    /// Shares out a `total` stiffness among the rows.
    fn set_stiffness(&mut self, total: f64, weights: Option<&[f64]>) {
        let mean = total / weights.map_or(self.rows.len() as f64, simd::sum);
        for (index, row) in self.rows.iter_mut().enumerate() {
            row.stiffness = (mean * weights.map_or(1.0, |weights| weights[index])).max(1e-290);
        }
    }

    fn overshoot(&self, row: &Row, eta: f64) -> f64 {
        let shifted = eta - row.offset + row.multiplier / row.stiffness;
        shifted - shifted.clamp(self.bounds[0], self.bounds[1])
    }

    /// Adds to the values, derivatives and curvatures of the rows from `start` on.
    pub(super) fn add_to(&self, start: usize, eta: &[f64], sums: [&mut [f64]; 3]) {
        let [values, residuals, curvature] = sums;
        for (index, (row, &eta)) in self.rows[start..].iter().zip(eta).enumerate() {
            let overshoot = self.overshoot(row, eta);
            if overshoot != 0.0 {
                values[index] += 0.5 * row.stiffness * overshoot * overshoot;
                residuals[index] += row.stiffness * overshoot;
                curvature[index] += row.stiffness;
            }
        }
    }

    /// Moves the multipliers to their estimates at `eta`. Returns what they add to the loss in the
    /// Lagrangian, which there has the same gradient, and so the same gap, as the penalised loss.
    fn update(&mut self, eta: &[f64]) -> f64 {
        let mut sum = 0.0;
        for (index, &eta) in eta.iter().enumerate() {
            let (row, overshoot) = (self.rows[index], self.overshoot(&self.rows[index], eta));
            self.rows[index].multiplier = row.stiffness * overshoot;
            sum += overshoot * (row.stiffness * overshoot - row.multiplier);
        }
        sum
    }

    /// By convexity, the least that a fit has saved over the best constant.
    fn least_saved(&self, fit: &Fit) -> f64 {
        let rows = self.rows.iter().zip(&fit.eta).zip(&fit.residuals);
        let slopes = rows.map(|((row, eta), r)| r * (self.null_height + row.offset - eta));
        slopes.sum::<f64>().max(0.0)
    }

    /// The factor and the constant of an affine map that brings the values within the bounds.
    fn contraction(&self, eta: &[f64]) -> (f64, f64) {
        let values = || eta.iter().zip(&self.rows).map(|(eta, row)| eta - row.offset);
        let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
        let [lower, upper] = self.bounds;
        // Room for the rounding errors of evaluating the spline later.
        let size = eta.iter().fold(low.abs().max(high.abs()), |size, eta| size.max(eta.abs()));
        let room = if high > low { 16.0 * f64::EPSILON * size } else { 0.0 };
        let room = room.min(0.25 * (upper - lower));
        let [new_low, new_high] = [low, high].map(|x| x.clamp(lower + room, upper - room));
        let factor = if high > low { (new_high - new_low) / (high - low) } else { 0.0 };
        (factor, new_low - factor * low)
    }
}

impl Solver {
    /// Minimises the penalised loss and updates the multipliers, in turn.
    pub(super) fn descend_within(
        &mut self,
        bounds: [f64; 2],
        tau: f64,
        gap: Option<f64>,
        watch: Watch,
    ) -> Certificate {
        let (n_rows, offset) = (self.newton.problem.y.len(), self.newton.problem.offset.as_deref());
        let penalty = self.newton.penalty.take();
        let mut penalty = penalty.unwrap_or_else(|| Penalty::new(bounds, n_rows, offset));
        self.newton.enforce(&penalty);
        let (mut stiffness, mut last_excess) = (LEAST_STIFFNESS, f64::INFINITY);
        let (mut iterations, mut updates) = (0, 0);
        let mut goal =
            gap.unwrap_or_else(|| self.goal_within_bounds(self.newton.fit.typical_gain()));
        loop {
            let Newton { problem, fit, .. } = &self.newton;
            // A loss that is nearly straight at the bound needs holding as firmly as it pulls.
            let curvature = fit.curvature_sum() + fit.residual_size() / self.newton.reach(bounds);
            penalty.set_stiffness(stiffness * curvature, problem.weights.as_deref());
            self.newton.penalty = Some(penalty);
            self.newton.refit();
            self.survey.expire();
            let inner_goal = 0.25 * goal;
            let inner = self.descend(tau, Some(inner_goal), iterations, watch);
            penalty = self.newton.penalty.take().expect("it was set above");
            let constraints = penalty.update(&self.newton.fit.eta);
            // The loss less the Lagrangian, without subtracting losses that a wild row may swamp.
            let difference = self.newton.enforce(&penalty) - constraints;
            let (loss, excess) = (self.newton.fit.loss, difference.abs());
            let linear = if inner.gap < inner.loss { inner.gap + difference } else { loss };
            let least_saved = penalty.least_saved(&self.newton.fit);
            goal = gap.unwrap_or_else(|| self.goal_within_bounds(least_saved));
            (iterations, updates) = (inner.iterations, updates + 1);
            if inner.status == Status::Stalled {
                // The stiffness also magnifies the rounding errors of the gradient.
                stiffness = (0.25 * stiffness).max(1.0);
            } else if excess > goal.max(0.25 * last_excess) {
                stiffness = (4.0 * stiffness).min(MOST_STIFFNESS);
            }
            last_excess = excess;
            let is_optimal = inner.status.is_converged() || inner.status == Status::Stalled;
            let status = match inner.status {
                Status::SlackBudget if excess + inner_goal <= goal => Status::SlackBudget,
                _ if linear.min(loss) <= goal => Status::Converged,
                _ if is_optimal && updates < MAX_UPDATES => continue,
                _ if is_optimal => Status::Stalled,
                limit => limit,
            };
            if tau == 0.0 {
                penalty.null_height = *self.newton.active.intercept_mut();
            }
            self.newton.penalty = Some(penalty);
            return Certificate { loss, gap: linear.min(loss).max(0.0), status, ..inner };
        }
    }

    /// The room kept inside the bounds costs some loss, which sets a floor too.
    fn goal_within_bounds(&self, least_saved: f64) -> f64 {
        let fit = &self.newton.fit;
        self.goal(least_saved).max(1e-13 * fit.typical_gain() + 24.0 * fit.loss_noise())
    }
}

impl Newton {
    /// Brings the model within the bounds, while no penalty is in force. Returns a bound, by
    /// convexity, on how much that raised the loss.
    fn enforce(&mut self, penalty: &Penalty) -> f64 {
        let before = self.fit.eta.clone();
        let (factor, constant) = penalty.contraction(&self.fit.eta);
        let intercept = constant + factor * *self.active.intercept_mut();
        self.active.shrink_to(factor * self.active.spent(), &self.fit.residuals);
        *self.active.intercept_mut() = intercept;
        self.predict();
        let moves = self.fit.eta.iter().zip(before).map(|(eta, before)| eta - before);
        moves.zip(&self.fit.residuals).map(|(step, residual)| step * residual).sum()
    }

    /// A change of η that counts as large.
    fn reach(&self, [lower, upper]: [f64; 2]) -> f64 {
        let natural = match self.problem.loss.link() {
            Link::Identity => f64::INFINITY,
            _ => 1.0,
        };
        natural.min(upper - lower)
    }
}

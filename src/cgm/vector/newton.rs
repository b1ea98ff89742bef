//! The Newton step over the knots held, by conjugate gradients.
//!
//! It minimises a quadratic model within one linear constraint, the budget. Each term's own block
//! of the Hessian preconditions it, so the iterations deal only with what features share. Knots
//! whose weights pass through zero are dropped, many at a time, and the iterations go on.

use super::quadratic::Quadratic;
use super::term::Term;
use crate::simd::{axpy, dot};

/// The products with the Hessian allowed for one step.
const MAX_PRODUCTS: usize = 400;
/// A gain that rounding hides is taken to be at least this share of the first estimate.
const LEAST_GAIN: f64 = 1e-4;
/// How far a weight may pass through zero before the iterations stop for it, in mean weights.
const OVERSHOOT: f64 = 2.0;
/// The times that one step may set budget aside for what its weights spend by turning.
const MAX_CORRECTIONS: usize = 3;
/// The share of the gradient's energy that rounding leaves when the constraint takes up the rest.
const ENERGY_ROUNDING: f64 = 1e-27;
/// A direction has no curvature if it has under this share of what the preconditioner expects.
const FLAT: f64 = 1e-13;
/// Within this share of the budget, it counts as spent.
const SPENT: f64 = 1e-9;

/// How a step is to be taken.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub budget: f64,
    /// The share of what the step has gained that it may leave ungained.
    pub inexactness: f64,
    /// Whether to end where the first knot vanishes. That is slow, but sure to lower the loss.
    pub is_careful: bool,
}

/// Why a run of iterations ended.
#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    Solved,
    /// The budget became binding, or ceased to be.
    Switched,
    /// A weight went as far through zero as it may.
    Crossed,
}

/// The budget as a linear constraint on the values at the nodes.
struct Constraint {
    prices: Vec<f64>,
    /// The change in the values that the preconditioner would make to spend more.
    spending: Vec<f64>,
    /// What that change spends.
    rate: f64,
}

pub(super) struct Newton<'a> {
    quadratic: Quadratic<'a>,
    plan: Plan,
    /// The budget spent before the step.
    spent: f64,
    /// The budget, less what is set aside.
    allowance: f64,
    is_binding: bool,
    multiplier: f64,
    /// The squared, preconditioned length of the first gradient along the constraint.
    first_energy: Option<f64>,
    /// What the step has taken off the Lagrangian so far.
    gain: f64,
}

impl<'a> Newton<'a> {
    pub(super) fn new(quadratic: Quadratic<'a>, plan: Plan) -> Self {
        Self {
            spent: quadratic.spent(),
            quadratic,
            plan,
            allowance: plan.budget,
            is_binding: false,
            multiplier: 0.0,
            first_energy: None,
            gain: 0.0,
        }
    }

    /// The terms after the step, and the budget's multiplier.
    pub(super) fn solve(mut self) -> (Vec<Term>, f64) {
        let mut n_corrections = 0;
        while self.quadratic.n_products < MAX_PRODUCTS {
            let mut values = self.quadratic.values();
            let end = self.iterate(&mut values);
            self.quadratic.set_values(&values);
            if end == End::Switched || self.quadratic.drop_crossed(self.plan.is_careful) {
                continue;
            }
            n_corrections += 1;
            let may_correct =
                end == End::Solved && !self.plan.is_careful && n_corrections <= MAX_CORRECTIONS;
            if !may_correct || !self.set_aside(&values) {
                break;
            }
        }
        let multiplier = if self.is_binding { self.multiplier.max(0.0) } else { 0.0 };
        (self.quadratic.into_terms(), multiplier)
    }

    /// Weights that turn spend more than the constraint sees. Scaling the whole model down mends
    /// that, but where budget is cheap it can cost more than the step gains. Then the excess comes
    /// off the allowance, for the iterations to save where it hurts least. Returns whether it did.
    fn set_aside(&mut self, values: &[f64]) -> bool {
        let excess = self.quadratic.spent() - self.plan.budget;
        let share = excess / self.plan.budget;
        let is_costly = excess > 0.0 && self.quadratic.cost_of_scaling(share) > self.gain.abs();
        if is_costly {
            let linear = dot(&self.quadratic.prices(), values);
            self.allowance = (linear - excess).max(0.5 * linear);
        }
        is_costly
    }

    /// Conjugate gradients from `values`, along the constraint if it is binding.
    fn iterate(&mut self, values: &mut [f64]) -> End {
        let constraint = self.constraint();
        let Constraint { prices, spending, rate } = &constraint;
        let mut left = self.allowance - dot(prices, values);
        self.is_binding = *rate > 0.0 && (self.is_binding || left <= SPENT * self.allowance);
        if self.is_binding {
            axpy(left / rate, spending, values);
        }
        let [mut gradient, mut step, mut direction, mut product] =
            [(); 4].map(|()| vec![0.0; values.len()]);
        let mut change = self.quadratic.gradient(values, &mut gradient);
        let overshoot = OVERSHOOT * self.plan.budget / self.quadratic.n_knots() as f64;
        let mut fence = self.quadratic.fence(values, overshoot, self.plan.is_careful);
        let mut first_energy = self.first_energy.filter(|_| self.is_binding);
        let mut previous = f64::INFINITY;
        self.multiplier = 0.0;
        loop {
            step.copy_from_slice(&gradient);
            self.quadratic.precondition(&mut step);
            // The second projection removes what rounding left of the first.
            for _ in 0..if self.is_binding { 2 } else { 0 } {
                let more = -dot(prices, &step) / rate;
                axpy(more, prices, &mut gradient);
                axpy(more, spending, &mut step);
                self.multiplier += more;
            }
            let energy = dot(&gradient, &step);
            let first = *first_energy.get_or_insert(energy);
            self.first_energy = if self.is_binding { first_energy } else { self.first_energy };
            // What is left to gain is judged by what has been gained, not by the first gradient:
            // most of that can belong to knots that have been dropped since.
            self.gain = -change - self.multiplier * (self.allowance - self.spent);
            let goal = self.plan.inexactness * (2.0 * self.gain).max(LEAST_GAIN * first).min(first);
            let noise = ENERGY_ROUNDING * self.multiplier.powi(2) * rate;
            let is_open = energy > goal.max(noise) && self.quadratic.n_products < MAX_PRODUCTS;
            if !is_open {
                return self.release(&constraint, values);
            }
            let momentum = energy / std::mem::replace(&mut previous, energy);
            direction.iter_mut().zip(&step).for_each(|(old, step)| *old = momentum * *old - step);
            let curvature = self.quadratic.multiply(&direction, &mut product);
            // Dependent features leave directions without curvature, which end at the fence.
            let (mut length, mut end) = (energy / curvature.max(FLAT * energy), None);
            let cost = dot(prices, &direction);
            if !self.is_binding && length * cost > left {
                (length, end) = (left / cost, Some(End::Switched));
            }
            if let Some(shorter) = fence.advance(self.quadratic.lengths(&direction), length) {
                (length, end) = (shorter, Some(End::Crossed));
            }
            if end.is_none() && curvature < FLAT * energy {
                return End::Solved;
            }
            axpy(length, &direction, values);
            if let Some(end) = end {
                self.is_binding |= end == End::Switched;
                return end;
            }
            axpy(length, &product, &mut gradient);
            left -= length * cost;
            change -= 0.5 * length * energy;
        }
    }

    fn constraint(&self) -> Constraint {
        let prices = self.quadratic.prices();
        let mut spending = prices.clone();
        self.quadratic.precondition(&mut spending);
        Constraint { rate: dot(&prices, &spending), prices, spending }
    }

    /// Steps off the constraint if it holds the model to more spending than it wants.
    fn release(
        &mut self,
        Constraint { spending, rate, .. }: &Constraint,
        values: &mut [f64],
    ) -> End {
        if !(self.is_binding && self.multiplier < 0.0) {
            return End::Solved;
        }
        self.is_binding = false;
        let curvature = self.quadratic.multiply(spending, &mut vec![0.0; values.len()]);
        let saving =
            (-self.multiplier * rate * (rate / curvature.max(*rate))).min(0.1 * self.allowance);
        if saving <= 2.0 * SPENT * self.allowance {
            return End::Solved;
        }
        axpy(-saving / rate, spending, values);
        End::Switched
    }
}

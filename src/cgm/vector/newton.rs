//! The Newton step over the knots held, by conjugate gradients.
//!
//! It minimises a quadratic model within one linear constraint, the budget. Each term's own block
//! of the Hessian preconditions it, so the iterations deal only with what features share. Knots
//! whose weights pass through zero are dropped, many at a time, and the iterations go on.

use std::ops::Range;

use super::face::Face;
use super::rows::Rows;
use super::softmax::{Fit, Sample};
use super::term::Term;
use crate::simd::{axpy, dot};

/// The products with the Hessian allowed for one step.
const MAX_PRODUCTS: usize = 400;
/// The share of what a step has gained that it may leave ungained.
const INEXACTNESS: f64 = 0.02;
/// A gain that rounding hides is taken to be at least this share of the first estimate.
const LEAST_GAIN: f64 = 1e-4;
/// How far a weight may pass through zero before the iterations stop for it, in mean weights.
const OVERSHOOT: f64 = 2.0;

/// How a step is to be taken.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub budget: f64,
    /// Whether to end where the first knot vanishes. That is slow, but sure to lower the loss.
    pub is_careful: bool,
}

/// Why a run of iterations ended.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Solved,
    /// The budget became binding, or ceased to be.
    Switched,
    /// A weight went as far through zero as it may.
    Crossed,
}

pub(super) struct Newton<'a> {
    sample: &'a Sample,
    fit: &'a Fit,
    scratch: &'a mut Rows,
    plan: Plan,
    faces: Vec<Face>,
    /// Where each face's values lie in a vector over all nodes.
    places: Vec<Range<usize>>,
    is_binding: bool,
    multiplier: f64,
    /// The squared, preconditioned length of the first gradient along the budget.
    first_energy: Option<f64>,
    /// The budget spent before the step.
    spent: f64,
    n_products: usize,
}

impl<'a> Newton<'a> {
    pub(super) fn new(
        sample: &'a Sample,
        fit: &'a Fit,
        scratch: &'a mut Rows,
        faces: Vec<Face>,
        plan: Plan,
    ) -> Self {
        let spent = faces.iter().map(|face| face.term.spent()).sum();
        let (places, is_binding, multiplier) = (Vec::new(), false, 0.0);
        Self {
            sample,
            fit,
            scratch,
            plan,
            faces,
            places,
            is_binding,
            multiplier,
            first_energy: None,
            spent,
            n_products: 0,
        }
    }

    /// The terms after the step, and the budget's multiplier.
    pub(super) fn solve(mut self) -> (Vec<Term>, f64) {
        loop {
            let mut values = Vec::new();
            let place = |face: &Face| {
                values.extend(&face.term.values);
                values.len() - face.term.values.len()..values.len()
            };
            self.places = self.faces.iter().map(place).collect();
            let end = self.iterate(&mut values);
            for (face, place) in self.faces.iter_mut().zip(&self.places) {
                face.term.values.copy_from_slice(&values[place.clone()]);
            }
            let is_done = match end {
                _ if self.n_products >= MAX_PRODUCTS => true,
                End::Switched => false,
                End::Solved | End::Crossed => !self.drop_crossed(),
            };
            if is_done {
                let multiplier = if self.is_binding { self.multiplier.max(0.0) } else { 0.0 };
                return (self.faces.into_iter().map(|face| face.term).collect(), multiplier);
            }
        }
    }

    /// Returns whether any knot was dropped.
    fn drop_crossed(&mut self) -> bool {
        let mut has_dropped = false;
        for face in &mut self.faces {
            let lengths: Vec<f64> = face.lengths(&face.term.values).collect();
            let keep = |knot: usize| {
                lengths[knot] > 1e-9 * face.rays[knot].size
                    || (self.plan.is_careful && face.rays[knot].size > 0.0)
            };
            if !(0..lengths.len()).all(keep) {
                let term = face.term.keeping(keep);
                *face = Face::new(term, std::mem::take(&mut face.rays), &self.fit.masses);
                has_dropped = true;
            }
        }
        has_dropped
    }

    /// Conjugate gradients from `values`, projected onto the budget if it is binding.
    fn iterate(&mut self, values: &mut [f64]) -> End {
        let zeros = || vec![0.0; values.len()];
        let [mut prices, mut gradient, mut step, mut direction, mut product] =
            [(); 5].map(|()| zeros());
        self.each_face().for_each(|(face, place)| face.add_prices(&mut prices[place]));
        let mut spending = prices.clone();
        self.precondition(&mut spending);
        let rate = dot(&prices, &spending);
        let mut left = self.plan.budget - dot(&prices, values);
        self.is_binding =
            rate > 0.0 && (self.is_binding || left.abs() <= 1e-9 * self.plan.budget || left < 0.0);
        if self.is_binding {
            axpy(left / rate, &spending, values);
        }
        let mut change = self.multiply(values, true, &mut gradient);
        let mut room = self.room(values);
        let mut changes = Vec::with_capacity(room.len());
        let mut previous = f64::INFINITY;
        self.multiplier = 0.0;
        let mut first_energy = self.first_energy.filter(|_| self.is_binding);
        loop {
            step.copy_from_slice(&gradient);
            self.precondition(&mut step);
            if self.is_binding {
                let more = -dot(&prices, &step) / rate;
                axpy(more, &prices, &mut gradient);
                axpy(more, &spending, &mut step);
                self.multiplier += more;
            }
            let energy = dot(&gradient, &step);
            let first = *first_energy.get_or_insert(energy);
            if self.is_binding {
                self.first_energy = Some(first);
            }
            // What is left to gain is judged by what has been gained, not by the first gradient:
            // most of that can belong to knots that have been dropped since.
            let gained = -change - self.multiplier * (self.plan.budget - self.spent);
            let goal = INEXACTNESS * (2.0 * gained).max(LEAST_GAIN * first).min(first);
            if !(energy > goal && energy > 0.0) || self.n_products >= MAX_PRODUCTS {
                let is_released = self.is_binding && self.multiplier < 0.0;
                if is_released {
                    // Step off the constraint, so that the next run does not start on it.
                    self.is_binding = false;
                    self.multiply(&spending, false, &mut product);
                    let length = self.multiplier * rate / dot(&spending, &product).max(rate);
                    let length = length.max(-0.1 * self.plan.budget / rate);
                    if -length * rate > 2e-9 * self.plan.budget {
                        axpy(length, &spending, values);
                        return End::Switched;
                    }
                }
                return End::Solved;
            }
            let momentum = energy / previous;
            direction.iter_mut().zip(&step).for_each(|(old, step)| *old = momentum * *old - step);
            previous = energy;
            self.multiply(&direction, false, &mut product);
            // Dependent features leave directions without curvature, which end at a crossing.
            let mut length = energy / dot(&direction, &product).max(1e-12 * energy);
            let mut end = None;
            let cost = dot(&prices, &direction);
            if !self.is_binding && length * cost > left {
                (length, end) = (left / cost, Some(End::Switched));
            }
            changes.clear();
            changes
                .extend(self.each_face().flat_map(|(face, place)| face.lengths(&direction[place])));
            for (room, change) in room.iter().zip(&changes) {
                if -length * change > *room {
                    (length, end) = (-room / change, Some(End::Crossed));
                }
            }
            axpy(length, &direction, values);
            if let Some(end) = end {
                self.is_binding |= end == End::Switched;
                return end;
            }
            axpy(length, &product, &mut gradient);
            room.iter_mut()
                .zip(&changes)
                .for_each(|(room, change)| *room = (*room + length * change).max(0.0));
            left -= length * cost;
            change -= 0.5 * length * energy;
        }
    }

    /// How far each knot's weight may fall before the iterations stop to drop it.
    fn room(&self, values: &[f64]) -> Vec<f64> {
        let n_knots = self.faces.iter().map(|face| face.rays.len()).sum::<usize>();
        let overshoot = OVERSHOOT * self.plan.budget / n_knots as f64;
        let mut room = Vec::with_capacity(n_knots);
        for (face, place) in self.each_face() {
            room.extend(face.lengths(&values[place]).enumerate().map(|(knot, length)| {
                let is_guarded = self.plan.is_careful && face.rays[knot].size > 0.0;
                (length + if is_guarded { 0.0 } else { overshoot / face.term.price(knot) }).max(0.0)
            }));
        }
        room
    }

    /// The Hessian times `values`, or else the model's gradient at them.
    fn multiply(&mut self, values: &[f64], is_gradient: bool, product: &mut [f64]) -> f64 {
        self.n_products += 1;
        self.scratch.flat_mut().fill(0.0);
        for (face, place) in self.faces.iter().zip(&self.places) {
            face.term.spread(&values[place.clone()], self.scratch);
        }
        let mut change = 0.0;
        if is_gradient {
            axpy(-1.0, self.fit.eta.flat(), self.scratch.flat_mut());
            change = dot(self.fit.residuals.flat(), self.scratch.flat());
        }
        change += 0.5 * self.fit.curve(self.sample, self.scratch);
        if is_gradient {
            axpy(1.0, self.fit.residuals.flat(), self.scratch.flat_mut());
        }
        product.fill(0.0);
        let mut weight = vec![0.0; self.sample.n_classes];
        for (face, place) in self.each_face() {
            face.term.gather(self.scratch, &mut product[place.clone()]);
            change +=
                0.5 * face.add_springs(&values[place.clone()], &mut product[place], &mut weight);
        }
        change
    }

    fn precondition(&self, gradient: &mut [f64]) {
        self.each_face().for_each(|(face, place)| face.precondition(&mut gradient[place]));
    }

    fn each_face(&self) -> impl Iterator<Item = (&Face, Range<usize>)> {
        self.faces.iter().zip(self.places.iter().cloned())
    }
}

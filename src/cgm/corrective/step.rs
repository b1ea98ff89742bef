//! The Newton step under the budget, and how knots leave on its way.

use super::knots::Entries;
use super::{ActiveSet, Term};
use crate::simd::{axpy, dot};

/// The share by which a knot that should leave is made dearer.
const SURCHARGE: f64 = 0.003;

/// A quantity that must not change sign.
#[derive(Clone, Copy, Debug)]
pub(super) enum Limit {
    Weight {
        term: usize,
        knot: usize,
    },
    /// Of a monotone term.
    Slope {
        term: usize,
        gap: usize,
    },
}

impl Limit {
    /// The sign that the quantity must keep.
    pub(super) fn sign(self, terms: &[Term]) -> f64 {
        match self {
            Self::Weight { term, knot } => terms[term].knot_list()[knot].sign,
            Self::Slope { term, .. } => terms[term].data().basis().slope_sign().unwrap_or(1.0),
        }
    }

    /// How fast the quantity changes along `direction`.
    pub(super) fn rate(self, terms: &[Term], direction: &[f64]) -> f64 {
        self.factors(terms).map(|(index, factor)| factor * direction[index]).sum()
    }

    /// The quantity, as (coordinate, factor) pairs.
    pub(super) fn factors(self, terms: &[Term]) -> impl Iterator<Item = (usize, f64)> {
        let (term, weight, slope) = match self {
            Self::Weight { term, knot } => {
                (term, Some(terms[term].knots().weight_factors(knot)), None)
            }
            Self::Slope { term, gap } => (term, None, Some((gap, 1.0))),
        };
        let offset = terms[term].knot_coordinates().start;
        weight.into_iter().flatten().chain(slope).map(move |(own, factor)| (offset + own, factor))
    }
}

/// The outcome of [`ActiveSet::minimize`].
#[derive(Clone, Copy)]
pub(in crate::cgm) struct Step {
    /// The budget's multiplier.
    pub multiplier: f64,
    /// How far the quadratic model fell.
    pub decrease: f64,
}

impl ActiveSet {
    /// Moves to the minimum of the quadratic model within the budget `tau`. Knots that end up
    /// moving no prediction by more than `dust` leave too.
    pub(in crate::cgm) fn minimize(&mut self, tau: f64, dust: f64, residuals: &[f64]) -> Step {
        self.refine(residuals);
        self.load_gradient();
        self.reduce_product(|buffers| &mut buffers.gradient);
        let mut room = tau - self.load_prices();
        self.reduce_product(|buffers| &mut buffers.budget);

        let mut step = std::mem::take(&mut self.buffers.direction);
        self.dropped.clear();
        let mut decrease = 0.0;
        let multiplier = loop {
            let super::Buffers { gradient, budget, reduced, .. } = &mut self.buffers;
            // `max` also turns the NaN of a model without knots into 0.
            let lambda = ((-room - dot(budget, gradient)) / dot(budget, budget)).max(0.0);
            let lambda = if lambda.is_finite() { lambda } else { 0.0 };
            reduced.clone_from(gradient);
            axpy(lambda, budget, reduced);
            step.clear();
            step.resize(self.coordinates.len(), 0.0);
            self.directions.subtract(reduced, &mut step);

            let limit = self.first_limit(&step, 0.0).filter(|&(_, length)| length < 1.0);
            let length = limit.map_or(1.0, |(_, length)| length);
            axpy(length, &step, &mut self.coordinates);
            let super::Buffers { gradient, budget, reduced, .. } = &mut self.buffers;
            decrease += length * (dot(gradient, reduced) - 0.5 * length * dot(reduced, reduced));
            let Some((limit, _)) = limit else { break lambda };
            axpy(-length, reduced, gradient);
            room += length * dot(budget, reduced);
            self.impose(limit);
        };
        self.buffers.direction = step;
        self.remove_dust(dust.min(1e-10 * self.spent()));
        self.shrink_to(tau, residuals);
        self.multiplier = multiplier;
        Step { multiplier, decrease }
    }

    /// Moves toward the model without knots if the weights are over the budget `tau`. By convexity
    /// the loss stays below the larger of the two, which scaling the weights alone would not ensure.
    pub(in crate::cgm) fn shrink_to(&mut self, tau: f64, residuals: &[f64]) {
        let spent = self.spent();
        if spent > tau {
            let shrink = |x: &mut f64, null: f64| *x = null + (*x - null) * (tau / spent);
            shrink(&mut self.coordinates[0], self.null_intercept);
            for term in &self.terms {
                let nulls = term.null_powers.into_iter().chain(std::iter::repeat(0.0));
                let own = self.coordinates[term.coordinates()].iter_mut();
                own.zip(nulls).for_each(|(x, null)| shrink(x, null));
            }
            self.remove_dust(0.0);
        }
        self.refine(residuals);
    }

    fn reduce_product(&mut self, target: impl Fn(&mut super::Buffers) -> &mut Vec<f64>) {
        let product = std::mem::take(&mut self.buffers.product);
        self.directions.reduce(product.iter().copied().enumerate(), target(&mut self.buffers));
        self.buffers.product = product;
    }

    /// Writes the budget's gradient to `buffers.product`, and returns the budget in use. Knots that
    /// are leaving cost a little more, for this one step.
    fn load_prices(&mut self) -> f64 {
        self.buffers.product.fill(0.0);
        let mut spent = self.spent();
        for term in &mut self.terms {
            let (own, leaving) = (term.knot_coordinates(), std::mem::take(&mut term.leaving));
            for (index, knot) in term.knot_list().iter().enumerate() {
                let mut price = term.signed_price(knot);
                if leaving.contains(&knot.position) {
                    spent += SURCHARGE
                        * price
                        * term.knots().weight(index, &self.coordinates[own.clone()]);
                    price *= 1.0 + SURCHARGE;
                }
                for (coordinate, factor) in term.knots().weight_factors(index) {
                    self.buffers.product[own.start + coordinate] += factor * price;
                }
            }
        }
        spent
    }

    /// The first limit along `step`, and how far along it is. Rates up to `noise` do not count.
    pub(super) fn first_limit(&self, step: &[f64], noise: f64) -> Option<(Limit, f64)> {
        let (mut first, mut nearest) = (None, f64::INFINITY);
        let mut consider = |limit, value: f64, rate: f64| {
            if rate < -noise && value.max(0.0) < -rate * nearest {
                (first, nearest) = (Some(limit), value.max(0.0) / -rate);
            }
        };
        for (term, held) in self.terms.iter().enumerate() {
            for (knot, (cost, rate)) in
                held.costs(&self.coordinates).zip(held.costs(step)).enumerate()
            {
                consider(Limit::Weight { term, knot }, cost, rate);
            }
            if let Some(sign) = held.data().basis().slope_sign() {
                for (gap, index) in held.knot_coordinates().enumerate() {
                    let price = sign * held.signed_price(&held.knot_list()[gap]).abs();
                    let (slope, rate) = (self.coordinates[index], step[index]);
                    consider(Limit::Slope { term, gap }, price * slope, price * rate);
                }
            }
        }
        first.map(|limit| (limit, nearest))
    }

    fn remove_dust(&mut self, dust: f64) {
        for term in 0..self.terms.len() {
            loop {
                let found = self.terms[term].effects(&self.coordinates).position(|x| x <= dust);
                let Some(knot) = found else { break };
                self.buffers.gradient.clear();
                self.impose(Limit::Weight { term, knot });
            }
        }
    }

    /// Holds a quantity at the zero that it has reached.
    fn impose(&mut self, limit: Limit) {
        let super::Buffers { gradient, budget, reduced, .. } = &mut self.buffers;
        self.directions.reduce(limit.factors(&self.terms), reduced);
        let n_followers = if gradient.is_empty() { 0 } else { 2 };
        self.directions.restrict(reduced, &mut [gradient, budget][..n_followers]);
        self.reach(limit);
    }

    /// Updates the knots for a limit that all directions now respect.
    pub(super) fn reach(&mut self, limit: Limit) {
        let (Limit::Weight { term, .. } | Limit::Slope { term, .. }) = limit;
        match limit {
            Limit::Weight { knot, .. } => self.remove_knot(term, knot),
            Limit::Slope { gap, .. } => {
                let index = self.terms[term].knot_coordinates().start + gap;
                self.terms[term].knots_mut().set_flat(gap, true);
                self.coordinates[index] = 0.0;
                self.directions.blend(index, 0.0, None);
            }
        }
        self.remove_idle(term);
    }

    pub(super) fn remove_idle(&mut self, term: usize) {
        while let Some(knot) = self.terms[term].knots().find_idle() {
            self.remove_knot(term, knot);
        }
    }

    fn remove_knot(&mut self, term: usize, knot: usize) {
        self.dropped.push((term, self.terms[term].knot_list()[knot]));
        let offset = self.terms[term].knot_coordinates().start;
        let followers: [&mut dyn Entries; 2] = [&mut self.coordinates, &mut self.directions];
        self.terms[term].knots_mut().remove(knot, offset, followers);
        self.update_offsets();
    }
}

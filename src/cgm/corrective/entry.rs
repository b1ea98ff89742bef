//! How knots enter: each adds one direction, made orthogonal to the others by Gram–Schmidt.

use super::ActiveSet;
use super::step::Limit;
use crate::cgm::Feature;
use crate::cgm::data::Knot;
use crate::simd::{dot, max_pairs};

/// A direction that loses all but this share of its squared norm is orthogonalised again.
const SECOND_PASS: f64 = 1e-5;
/// With less than this share left, it does not change the predictions.
const DEPENDENT: f64 = 1e-14;
/// The same for a free power, which stays fixed if it is dependent and drifts if that is missed.
const DEPENDENT_POWER: f64 = 1e-12;
/// Entries of a dependent direction below this share of the largest are rounding errors.
const NOISE: f64 = 1e-9;
/// A sum below this share of its largest term is zero.
const EVEN: f64 = 1e-12;

/// Squared norms under the Hessian, for a direction that was made orthogonal to the others.
struct Norms {
    before: f64,
    after: f64,
    /// The least that `after` can be without drowning in rounding errors.
    least: f64,
}

impl ActiveSet {
    /// Adds knots with zero weight to a feature's term. Two knots of a monotone term are a ramp,
    /// which also frees the flats between them.
    pub(in crate::cgm) fn enter(
        &mut self,
        index: usize,
        feature: &Feature,
        knots: &[Knot],
        residuals: &[f64],
    ) {
        let term = self.term_of(index, feature);
        for &knot in knots {
            let offset = self.terms[term].knot_coordinates().start;
            let held = self.terms[term].knots_mut();
            let added = held.insert(knot, offset, [&mut self.coordinates, &mut self.directions]);
            let free = added.filter(|&coordinate| !held.flat()[coordinate]);
            self.update_offsets();
            if let Some(coordinate) = free {
                self.add_direction(offset + coordinate, knot, term, residuals);
            }
        }
        if let [mut from, to] = *knots {
            while let Some(gap) = self.first_flat(term, from.cut, to.cut) {
                let [start, end] = [gap, gap + 1].map(|knot| self.terms[term].knot_list()[knot]);
                self.terms[term].knots_mut().set_flat(gap, false);
                let offset = self.terms[term].knot_coordinates().start;
                self.add_direction(offset + gap, start, term, residuals);
                from = end;
            }
        }
        self.remove_idle(term);
    }

    fn first_flat(&self, term: usize, from: usize, to: usize) -> Option<usize> {
        let (knots, flat) = (self.terms[term].knot_list(), self.terms[term].flat());
        (0..flat.len()).find(|&gap| flat[gap] && from <= knots[gap].cut && knots[gap + 1].cut <= to)
    }

    /// Lets a coordinate move, which gives weight to the `entering` knot of a term.
    fn add_direction(&mut self, coordinate: usize, entering: Knot, term: usize, residuals: &[f64]) {
        self.refine(residuals);
        let norms = self.orthogonalize(coordinate);
        if norms.after > norms.least {
            self.directions.push(&self.buffers.direction, 1.0 / norms.after.sqrt());
        } else {
            self.walk(term, entering);
        }
    }

    /// Follows a direction that leaves the predictions alone, the way that frees budget, until
    /// some knot leaves. If neither way frees any, the `entering` knot is the one to leave.
    fn walk(&mut self, term: usize, entering: Knot) {
        let mut null = std::mem::take(&mut self.buffers.direction);
        let (mut net, mut largest) = (0.0, 0.0_f64);
        for cost in self.terms.iter().flat_map(|term| term.costs(&null)) {
            (net, largest) = (net + cost, largest.max(cost.abs()));
        }
        // The direction may change the predictions a little, which is worth some budget.
        self.load_gradient();
        let slope = dot(&self.buffers.product, &null);
        let size = max_pairs(&self.buffers.product, &null, |slope, entry| (slope * entry).abs());
        if slope.abs() > EVEN * size && self.multiplier > 0.0 {
            net += slope / self.multiplier;
        }
        let own = &self.terms[term];
        let own_cost =
            own.knot_list().iter().zip(own.costs(&null)).find(|pair| *pair.0 == entering);
        let is_even = net.abs() <= EVEN * largest;
        if (if is_even { own_cost.map_or(0.0, |(_, cost)| cost) } else { net }) > 0.0 {
            null.iter_mut().for_each(|entry| *entry = -*entry);
        }
        if let Some((limit, length)) = self.first_limit(&null, NOISE * largest) {
            self.coordinates.iter_mut().zip(&null).for_each(|(x, entry)| *x += length * entry);
            self.exchange(limit, &null);
        }
        self.buffers.direction = null;
    }

    /// Uses up the direction `null` to make all others respect a limit.
    fn exchange(&mut self, limit: Limit, null: &[f64]) {
        let rate: f64 =
            limit.factors(&self.terms).map(|(index, factor)| factor * null[index]).sum();
        let factors = limit.factors(&self.terms).map(|(index, factor)| (index, factor / rate));
        self.directions.reduce(factors, &mut self.buffers.reduced);
        self.directions.slide(null, &self.buffers.reduced);
        self.reach(limit);
    }

    pub(super) fn rebuild_directions(&mut self) {
        self.directions.reset(self.coordinates.len());
        self.add_unless_dependent(0);
        // Free powers go first: only among themselves can they be dependent, and then stay fixed.
        for term in 0..self.terms.len() {
            for power in 0..self.terms[term].n_free {
                let curvature = self.add_unless_dependent(self.terms[term].offset + power);
                self.terms[term].free_curvature[power] = curvature;
            }
        }
        for term in 0..self.terms.len() {
            for (own, coordinate) in self.terms[term].knot_coordinates().enumerate() {
                if !self.terms[term].flat()[own] {
                    // It was independent when it entered, and a larger norm only damps the steps.
                    let norms = self.orthogonalize(coordinate);
                    let norm = norms.after.abs().max(norms.least).max(f64::MIN_POSITIVE).sqrt();
                    self.directions.push(&self.buffers.direction, 1.0 / norm);
                }
            }
        }
    }

    /// Returns the coordinate's entry on the Hessian's diagonal.
    fn add_unless_dependent(&mut self, coordinate: usize) -> f64 {
        let norms = self.orthogonalize(coordinate);
        if norms.after > norms.least * (DEPENDENT_POWER / DEPENDENT) {
            self.directions.push(&self.buffers.direction, 1.0 / norms.after.sqrt());
        }
        norms.before
    }

    /// Writes to `buffers.direction` the part of a unit vector that the directions do not span.
    fn orthogonalize(&mut self, coordinate: usize) -> Norms {
        self.buffers.direction.clear();
        self.buffers.direction.resize(self.coordinates.len(), 0.0);
        self.buffers.direction[coordinate] = 1.0;
        let first = self.project();
        if first.after > SECOND_PASS * first.before {
            return first;
        }
        let second = self.project();
        Norms { before: first.before, after: second.after, least: first.least.max(second.least) }
    }

    fn project(&mut self) -> Norms {
        let super::Buffers { polynomials, moments, direction, product, reduced, .. } =
            &mut self.buffers;
        polynomials.clear();
        polynomials.resize(self.design.n_slots(), [0.0; 4]);
        moments.resize(self.design.n_slots(), [0.0; 4]);
        product.resize(direction.len(), 0.0);
        self.terms.iter_mut().for_each(|term| term.expand(direction, polynomials));
        let sums = self.design.multiply(direction[0], polynomials, moments);
        product[0] = sums.total;
        self.terms.iter_mut().for_each(|term| term.contract(moments, product));

        let before = dot(direction, product);
        self.directions.reduce(product.iter().copied().enumerate(), reduced);
        self.directions.subtract(reduced, direction);
        Norms { before, after: before - dot(reduced, reduced), least: DEPENDENT * sums.magnitude }
    }
}

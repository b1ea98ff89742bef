//! How knots enter: each adds one direction, made orthogonal to the others by Gram–Schmidt.

use super::ActiveSet;
use super::step::Limit;
use crate::cgm::Feature;
use crate::cgm::data::Knot;
use crate::cgm::survey::Candidate;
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

/// A batch ends after about this many dependent candidates, since the rank has run out.
const MOST_REFUSED: usize = 3;

/// The knots that enter between two steps.
pub(super) struct Batch<'a> {
    residuals: &'a [f64],
    /// Whether some have entered with zero weight.
    has_fresh: bool,
    n_refused: usize,
}

/// Squared norms under the Hessian, for a direction that was made orthogonal to the others.
struct Norms {
    before: f64,
    after: f64,
    /// The least that `after` can be without drowning in rounding errors.
    least: f64,
}

impl ActiveSet {
    /// Adds the candidates' knots with zero weight.
    pub(in crate::cgm) fn enter_all(
        &mut self,
        candidates: &[Candidate],
        features: &[Feature],
        residuals: &[f64],
        may_merge: bool,
    ) {
        let mut batch = Batch { residuals, has_fresh: false, n_refused: 0 };
        for candidate in candidates {
            let term = self.term_of(candidate.feature, &features[candidate.feature]);
            if candidate.atoms.merges && may_merge {
                self.merge(term, candidate.atoms[0], &mut batch);
            } else {
                self.enter(term, &candidate.atoms, &mut batch);
            }
            if batch.n_refused > MOST_REFUSED + candidates.len() / 16 {
                break;
            }
        }
    }

    /// Two knots of a monotone term are a ramp, which also frees the flats between them.
    pub(super) fn enter(&mut self, term: usize, knots: &[Knot], batch: &mut Batch) {
        for &knot in knots {
            let offset = self.terms[term].knot_coordinates().start;
            let held = self.terms[term].knots_mut();
            let added = held.insert(knot, offset, [&mut self.coordinates, &mut self.directions]);
            let free = added.filter(|&coordinate| !held.flat()[coordinate]);
            let place = held.list().partition_point(|held| held.position < knot.position);
            self.update_offsets();
            if let Some(coordinate) = free {
                self.add_direction(offset + coordinate, Limit::Weight { term, knot: place }, batch);
            }
        }
        if let [mut from, to] = *knots {
            while let Some(gap) = self.first_flat(term, from.cut, to.cut) {
                from = self.terms[term].knot_list()[gap + 1];
                self.terms[term].knots_mut().set_flat(gap, false);
                let offset = self.terms[term].knot_coordinates().start;
                self.add_direction(offset + gap, Limit::Slope { term, gap }, batch);
            }
        }
        self.remove_idle(term);
    }

    fn first_flat(&self, term: usize, from: usize, to: usize) -> Option<usize> {
        let (knots, flat) = (self.terms[term].knot_list(), self.terms[term].flat());
        (0..flat.len()).find(|&gap| flat[gap] && from <= knots[gap].cut && knots[gap + 1].cut <= to)
    }

    /// Lets a coordinate move, which frees the `entering` quantity from zero.
    fn add_direction(&mut self, coordinate: usize, entering: Limit, batch: &mut Batch) {
        self.refine(batch.residuals);
        let norms = self.orthogonalize(coordinate);
        if norms.after > norms.least {
            self.directions.push(&self.buffers.direction, 1.0 / norms.after.sqrt());
            batch.has_fresh = true;
        } else if batch.has_fresh {
            // The walk would only push out a stronger knot that has no weight yet.
            self.reach(entering);
            batch.n_refused += 1;
        } else {
            self.walk(entering);
        }
    }

    /// Follows a direction that leaves the predictions alone, the way that frees budget, until
    /// some knot leaves. If neither way frees any, the `entering` knot is the one to leave.
    fn walk(&mut self, entering: Limit) {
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
        let own = entering.sign(&self.terms) * entering.rate(&self.terms, &null);
        if (if net.abs() <= EVEN * largest { own } else { net }) > 0.0 {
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
        let rate = limit.rate(&self.terms, null);
        let factors = limit.factors(&self.terms).map(|(index, factor)| (index, factor / rate));
        self.directions.reduce(factors, &mut self.buffers.reduced);
        self.directions.slide(null, &self.buffers.reduced);
        self.reach(limit);
    }

    pub(in crate::cgm) fn rebuild_directions(&mut self) {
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

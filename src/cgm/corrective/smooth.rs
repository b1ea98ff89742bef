//! Two remedies for knots that can lie anywhere, whose neighbouring atoms are nearly alike.

use super::ActiveSet;
use super::entry::Batch;
use crate::cgm::data::Knot;
use crate::cgm::survey::Candidate;

impl ActiveSet {
    /// Adds a knot at the centroid of the two around `between`, which it can replace up to second
    /// order in their distance, and has them make way for it.
    pub(super) fn merge(&mut self, term: usize, between: Knot, batch: &mut Batch) {
        let held = &self.terms[term];
        let right = held.knot_list().partition_point(|knot| knot.position < between.position);
        let Some(&[low, high]) = held.knot_list().get(right.wrapping_sub(1)..right + 1) else {
            return;
        };
        let own = &self.coordinates[held.knot_coordinates()];
        let [left, right] = [right - 1, right].map(|knot| held.knots().weight(knot, own));
        let position = low.position + right / (left + right) * (high.position - low.position);
        if low.position < position && position < high.position {
            let centroid = held.data().knot_at(position, low.sign);
            self.enter(term, &[centroid], batch);
            if self.terms[term].knot_list().contains(&centroid) {
                self.terms[term].leaving.extend([low.position, high.position]);
            }
        }
    }

    /// The knots just dropped whose λ exceeds the multiplier by more than `least` after all, by
    /// the current gradient. Their pieces are still there, so they return without a visit to rows.
    pub(in crate::cgm) fn regrets(&mut self, least: f64, residuals: &[f64]) -> Vec<Candidate> {
        let mut regrets = Vec::new();
        for (term, knot) in std::mem::take(&mut self.dropped) {
            let held = &mut self.terms[term];
            let kept = held.knots().clone();
            let mut unused = [vec![0.0; kept.n_coordinates()], vec![0.0; kept.n_coordinates()]];
            let [first, second] = &mut unused;
            let added = held.knots_mut().insert(knot, 0, [first, second]);
            if let Some(own) = added.filter(|&own| !held.flat()[own]) {
                held.refine(&mut *self.design, residuals);
                let mut direction = vec![0.0; held.coordinates().end];
                held.contract(self.design.gradient(), &mut direction);
                let coordinate = held.knot_coordinates().start + own;
                let slope = direction[coordinate];
                direction.fill(0.0);
                direction[coordinate] = 1.0;
                let place = held.knot_list().partition_point(|held| held.position < knot.position);
                let cost: f64 = held.costs(&direction).sum();
                let own_cost = held.costs(&direction).nth(place).unwrap_or_default();
                let violation = -(slope + self.multiplier * cost) / own_cost;
                if violation > least {
                    regrets.push(Candidate {
                        feature: held.layout.index,
                        atoms: [knot].into(),
                        violation,
                    });
                }
            }
            *held.knots_mut() = kept;
        }
        self.refine(residuals);
        regrets.sort_by(|a, b| b.violation.total_cmp(&a.violation));
        regrets
    }
}

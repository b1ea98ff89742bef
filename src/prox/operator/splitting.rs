//! Splits a vector into one part for each group and a rest, by block coordinate descent.
//!
//! Both group penalties come down to this. For the sum of norms each part is projected onto its
//! group's ball and the prox is the rest. For the latent form each part is shrunk by the same
//! radius and the prox is the sum of the parts.

use super::max_norm;
use crate::prox::Groups;

/// Sweeps for one prox. Only a split with no room to spare converges this slowly.
const MAX_SWEEPS: usize = 10_000;
/// Sweeps for a prox that resumes: the solver's next steps carry on where it stops.
const MAX_RESUMED_SWEEPS: usize = 10;

pub(super) struct Split<'a> {
    groups: &'a Groups,
    /// The parts, laid out like the groups' members.
    parts: &'a mut [f64],
    rest: &'a mut [f64],
    max_sweeps: usize,
}

impl<'a> Split<'a> {
    /// Resumes from `parts`, or starts afresh if they are not a split's. `whole` becomes the rest.
    pub(super) fn new(groups: &'a Groups, parts: &'a mut Vec<f64>, whole: &'a mut [f64]) -> Self {
        let resumes = parts.len() == groups.members().len();
        if resumes {
            groups.members().iter().zip(parts.iter()).for_each(|(&j, part)| whole[j] -= part);
        } else {
            parts.clear();
            parts.resize(groups.members().len(), 0.0);
        }
        Self {
            groups,
            parts,
            rest: whole,
            max_sweeps: if resumes { MAX_RESUMED_SWEEPS } else { MAX_SWEEPS },
        }
    }

    /// Offers each group, the smallest first, its part plus the rest. It keeps the fraction
    /// `keep(norm of the offer, weight)`. Returns the largest change.
    pub(super) fn sweep(&mut self, keep: impl Fn(f64, f64) -> f64) -> f64 {
        let mut largest = 0.0_f64;
        for &group in self.groups.smallest_first() {
            let members = self.groups.group(group);
            let parts = &mut self.parts[self.groups.span(group)];
            let offers = members.iter().zip(parts.iter()).map(|(&j, part)| part + self.rest[j]);
            let size = offers.map(|offer| offer * offer).sum::<f64>().sqrt();
            let fraction = keep(size, self.groups.weight(group));
            for (&j, part) in members.iter().zip(parts) {
                let offer = *part + self.rest[j];
                largest = largest.max((fraction * offer - *part).abs());
                *part = fraction * offer;
                self.rest[j] = offer - *part;
            }
        }
        largest
    }

    /// Sweeps until nothing changes by more than `accuracy` or rounding, and returns that limit.
    pub(super) fn converge(&mut self, accuracy: f64, keep: impl Fn(f64, f64) -> f64) -> f64 {
        let size = max_norm(self.rest).max(max_norm(self.parts));
        let limit = accuracy.max(4.0 * f64::EPSILON * size);
        for _ in 0..self.max_sweeps {
            if self.sweep(&keep) <= limit {
                break;
            }
        }
        limit
    }
}

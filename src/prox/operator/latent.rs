//! The latent group lasso.

use super::splitting::Split;
use super::{Dual, Operator, load, max_norm, shrinkage};
use crate::Result;
use crate::error::check_non_negative;
use crate::prox::Groups;
use crate::simd::dot;

/// When [`LatentGroupLasso::value`] stops: at this relative gap, or after this many rounds.
const VALUE_TOLERANCE: f64 = 1e-12;
const VALUE_ROUNDS: usize = 20_000;

/// λ min Σ_g ω_g ‖v_g‖₂ over the ways to write w = Σ_g v_g with v_g zero outside group g.
/// Its non-zeros are a union of groups.
///
/// Both the prox and the value are iterative. The value is approached from above.
///
/// ```
/// use saturating_splines::prox::{Groups, LatentGroupLasso, Operator};
///
/// let mut point = [5.0, 0.5, 0.5];
/// LatentGroupLasso::new(1.0, Groups::new(3, [[0, 1], [1, 2]])?).prox(1.0, &mut point);
/// assert_eq!(point.map(|w| w != 0.0), [true, true, false]);
/// # Ok::<(), saturating_splines::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LatentGroupLasso {
    lambda: f64,
    groups: Groups,
}

impl LatentGroupLasso {
    /// The penalty with λ ≥ 0.
    pub fn new(lambda: f64, groups: Groups) -> Self {
        Self { lambda, groups }
    }
}

impl Operator for LatentGroupLasso {
    /// Shares each coordinate among its groups in proportion to ‖v_g‖/ω_g, and repeats.
    fn value(&self, point: &[f64]) -> f64 {
        let mut point = point.to_vec();
        for (members, _) in self.groups.iter().filter(|(_, weight)| *weight == 0.0) {
            members.iter().for_each(|&j| point[j] = 0.0);
        }
        let size = max_norm(&point).max(1e-250);
        let (mut shares, least_share) = (vec![size; self.groups.len()], 1e-30 * size);
        let mut slope = vec![0.0; point.len()];
        let mut growth = vec![1.0_f64; shares.len()];
        let (mut best, mut last, mut streak) = (f64::INFINITY, f64::INFINITY, 0.0);
        for _ in 0..VALUE_ROUNDS {
            slope.fill(0.0);
            for ((members, _), share) in self.groups.iter().zip(&shares) {
                members.iter().for_each(|&j| slope[j] += share);
            }
            slope.iter_mut().zip(&point).for_each(|(total, &w)| *total = load(w, *total));
            let (mut upper, mut dual_norm) = (0.0, 0.0_f64);
            for ((norm, weight), share) in self.groups.norms(&slope).zip(&shares) {
                upper += weight * share * norm;
                dual_norm = dual_norm.max(load(norm, weight));
            }
            best = best.min(upper);
            if best - load(dot(&slope, &point), dual_norm) <= VALUE_TOLERANCE * best {
                break;
            }
            // A share that belongs at zero can fade very slowly, so the updates have momentum.
            streak = if upper < std::mem::replace(&mut last, upper) { streak + 1.0 } else { 0.0 };
            let updates = shares.iter_mut().zip(&mut growth).zip(self.groups.norms(&slope));
            for ((share, growth), (norm, weight)) in updates {
                *growth =
                    (load(norm, weight) * growth.powf(streak / (streak + 3.0))).clamp(0.5, 2.0);
                *share = (*share * *growth).max(least_share);
            }
        }
        self.lambda * best
    }

    fn prox(&self, step: f64, point: &mut [f64]) {
        self.prox_within(step, point, 0.0, &mut Vec::new());
    }

    fn validate(&self, dimension: usize) -> Result<()> {
        check_non_negative("lambda", self.lambda)?;
        self.groups.check_dimension(dimension)
    }

    /// `parts` holds the v_g.
    fn prox_within(
        &self,
        step: f64,
        point: &mut [f64],
        accuracy: f64,
        parts: &mut Vec<f64>,
    ) -> f64 {
        Split::new(&self.groups, parts, point)
            .converge(accuracy, |size, weight| shrinkage(size, step * self.lambda * weight));
        point.fill(0.0);
        self.groups.members().iter().zip(parts.iter()).for_each(|(&j, part)| point[j] += part);
        let cost = |group| self.groups.weight(group) * super::norm(&parts[self.groups.span(group)]);
        self.lambda * (0..self.groups.len()).map(cost).sum::<f64>()
    }

    fn dual(&self, slope: &[f64], _memory: &[f64]) -> Option<Dual> {
        let loads = self.groups.norms(slope).map(|(norm, weight)| load(norm, self.lambda * weight));
        Dual::of_norm(loads.fold(0.0, f64::max))
    }
}

//! Bounds on λ that spare a feature's scan while the residuals stay near those of its last one.
//!
//! λ is sublinear in the residuals, and at most their norm times the largest norm of a vertex. So
//! for r = α·r₀ + e with α ≥ 0, λ(r) ≤ α·λ(r₀) + ‖e‖·(that norm).

use super::Feature;
use super::oracle;
use crate::simd::{dot, sum_pairs, vectorized};

#[derive(Debug, Default)]
pub(super) struct Screen {
    /// The residuals r₀ of the last scan of all features.
    reference: Vec<f64>,
    /// By feature: a bound on λ(r₀), and on the norm of a vertex less its best constant.
    bounds: Vec<[f64; 2]>,
}

/// How some residuals relate to the reference.
#[derive(Clone, Copy)]
pub(super) struct Drift {
    alpha: f64,
    distance: f64,
}

impl Screen {
    pub(super) fn drift(&self, residuals: &[f64]) -> Option<Drift> {
        let reference = Some(&self.reference[..]).filter(|reference| !reference.is_empty())?;
        let (alpha, square) = vectorized(
            #[inline(always)]
            || {
                let alpha = (dot(residuals, reference) / dot(reference, reference)).max(0.0);
                (alpha, sum_pairs(residuals, reference, |r, r0| (r - alpha * r0).powi(2)))
            },
        );
        // A square that underflows proves nothing.
        square.is_normal().then(|| Drift { alpha, distance: square.sqrt() })
    }

    pub(super) fn bound(&self, feature: usize, drift: Drift) -> f64 {
        let [lambda, norm] = self.bounds[feature];
        drift.alpha * lambda + drift.distance * norm
    }

    /// Makes the `residuals` the reference, given a bound on each feature's λ there.
    pub(super) fn reset(&mut self, features: &[Feature], residuals: &[f64], lambdas: &[f64]) {
        residuals.clone_into(&mut self.reference);
        if self.bounds.is_empty() {
            self.bounds.extend(features.iter().map(|feature| [0.0, largest_norm(feature)]));
        }
        self.bounds.iter_mut().zip(lambdas).for_each(|(bound, &lambda)| bound[0] = lambda);
    }
}

/// A vertex is within half its height of a constant, and within its height of its value at the
/// anchor, where it equals that value.
fn largest_norm(feature: &Feature) -> f64 {
    let (data, n_rows) = (&feature.data, feature.n_rows());
    let n_members = n_rows - data.ranking.rows(data.anchor..data.anchor + 1).len();
    let n_effective = (n_members as f64).min(0.25 * n_rows as f64);
    oracle::largest_height(data) * n_effective.sqrt() / feature.penalty
}

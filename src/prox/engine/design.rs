//! Columns that are centred and scaled as they are read, so that the data is never copied.

use std::borrow::Cow;
use std::sync::Arc;

use crate::simd::{self, sum_pairs};

/// A column whose values differ by less than this share of their size is constant.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The column (`values` − `mean`) × `scale`.
#[derive(Clone, Debug)]
pub(in crate::prox) struct Column<'a> {
    /// Shared, since a feature is a variable once for each latent group that holds it.
    values: Arc<Cow<'a, [f64]>>,
    pub(in crate::prox) mean: f64,
    pub(in crate::prox) scale: f64,
    /// The weighted standard deviation of `values`; 0 if they are constant.
    deviation: f64,
}

impl<'a> Column<'a> {
    /// Centres `values` under `weights` that sum to 1, and gives them unit variance. Returns
    /// `None` if a value or their range is not finite.
    pub(in crate::prox) fn standardized(values: Cow<'a, [f64]>, weights: &[f64]) -> Option<Self> {
        let (mean, deviation) = simd::vectorized(
            #[inline(always)]
            || mean_and_deviation(&values, weights),
        );
        let varies = deviation > (ROUNDING * mean.abs()).max(f64::MIN_POSITIVE);
        let column = Self { values: Arc::new(values), mean, scale: 0.0, deviation: 0.0 };
        let column = if varies { Self { deviation, ..column }.with_spread(1.0) } else { column };
        (mean.is_finite() && deviation.is_finite()).then_some(column)
    }

    /// The intercept's column.
    pub(super) fn ones(n_rows: usize) -> Self {
        Self { values: Arc::new(vec![1.0; n_rows].into()), mean: 0.0, scale: 1.0, deviation: 1.0 }
    }

    /// The same column in its own units.
    pub(in crate::prox) fn unscaled(self) -> Self {
        Self { scale: if self.deviation > 0.0 { 1.0 } else { 0.0 }, ..self }
    }

    pub(super) fn with_spread(self, spread: f64) -> Self {
        Self { scale: if self.deviation > 0.0 { spread / self.deviation } else { 0.0 }, ..self }
    }

    /// The weighted root mean square.
    pub(in crate::prox) fn spread(&self) -> f64 {
        self.deviation * self.scale
    }

    pub(super) fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline(always)]
    pub(super) fn dot(&self, other: &[f64]) -> f64 {
        let (mean, scale) = (self.mean, self.scale);
        sum_pairs(&self.values, other, |x, other| (x - mean) * scale * other)
    }

    #[inline(always)]
    pub(super) fn add_to(&self, multiple: f64, sum: &mut [f64]) {
        let (mean, scale) = (self.mean, self.scale);
        for (sum, x) in sum.iter_mut().zip(self.values.iter()) {
            *sum += (x - mean) * scale * multiple;
        }
    }
}

#[inline(always)]
fn mean_and_deviation(values: &[f64], weights: &[f64]) -> (f64, f64) {
    // Summing about one of the values makes the mean of a constant exact.
    let first = values[0];
    let mean = first + sum_pairs(values, weights, |x, weight| (x - first) * weight);
    let variance = sum_pairs(values, weights, |x, weight| (x - mean) * (x - mean) * weight);
    if (1e-250..1e250).contains(&variance) {
        return (mean, variance.sqrt());
    }
    // The squares may have left the range of a float.
    let unit = values.iter().fold(f64::MIN_POSITIVE, |unit, x| (x - mean).abs().max(unit));
    let variance = sum_pairs(values, weights, |x, weight| ((x - mean) / unit).powi(2) * weight);
    (mean, unit * variance.sqrt())
}

/// Writes the product of each of the `variables`' columns with `vector`.
pub(super) fn multiply_transposed(
    columns: &[Column],
    variables: &[usize],
    vector: &[f64],
    products: &mut [f64],
) {
    simd::vectorized(
        #[inline(always)]
        || {
            for (product, &j) in products.iter_mut().zip(variables) {
                *product = columns[j].dot(vector);
            }
        },
    );
}

/// Writes the sum of the `variables`' columns, each times its entry of `multiples`.
pub(super) fn multiply(
    columns: &[Column],
    variables: &[usize],
    multiples: &[f64],
    sum: &mut [f64],
) {
    sum.fill(0.0);
    simd::vectorized(
        #[inline(always)]
        || {
            for (&j, &multiple) in variables.iter().zip(multiples).filter(|(_, m)| **m != 0.0) {
                columns[j].add_to(multiple, sum);
            }
        },
    );
}

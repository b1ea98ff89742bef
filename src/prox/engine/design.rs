//! Columns that are centred and scaled as they are read, so that the data is never copied.

use std::borrow::Cow;
use std::sync::Arc;

use crate::simd::{self, sum_pairs};

/// A column whose values differ by less than this share of their size is constant.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// The rows from which a mean and a deviation are guessed.
const SAMPLE: usize = 32;

/// The column (`values` − `mean`) × `scale`.
#[derive(Clone, Debug)]
pub(super) struct Column<'a> {
    /// Shared, since a feature is a variable once for each latent group that holds it.
    values: Arc<Cow<'a, [f64]>>,
    pub(super) mean: f64,
    pub(super) scale: f64,
    /// The weighted standard deviation of `values`; 0 if they are constant.
    deviation: f64,
}

impl<'a> Column<'a> {
    /// The column as it stands, taken to have a spread of 1.
    pub(super) fn new(values: Cow<'a, [f64]>) -> Self {
        Self { values: Arc::new(values), mean: 0.0, scale: 1.0, deviation: 1.0 }
    }

    /// Centres the column under `weights` that sum to 1, and gives it unit variance. Returns false
    /// if a value or their range is not finite.
    pub(super) fn standardize(&mut self, weights: &[f64]) -> bool {
        let (mean, deviation) = mean_and_deviation(&self.values, weights);
        self.set_moments(mean, deviation);
        mean.is_finite() && deviation.is_finite()
    }

    /// Fails with the first column that [`standardize`](Self::standardize) refuses.
    pub(super) fn standardize_all(columns: &mut [Self], weights: &[f64]) -> Result<(), usize> {
        columns.iter_mut().position(|column| !column.standardize(weights)).map_or(Ok(()), Err)
    }

    /// Standardises the column by a sample of its rows. Returns false if that shows no spread.
    pub(super) fn guess_standard(&mut self) -> bool {
        let stride = self.values.len().div_ceil(SAMPLE);
        let sample: Vec<f64> = self.values.iter().step_by(stride).copied().collect();
        let (mean, deviation) =
            mean_and_deviation(&sample, &vec![1.0 / sample.len() as f64; sample.len()]);
        self.set_moments(mean, deviation);
        self.scale > 0.0
    }

    /// Standardises a column that, as it is read, turned out to have this mean and deviation.
    pub(super) fn correct(&mut self, mean: f64, deviation: f64) {
        self.set_moments(self.mean + mean * self.deviation, deviation * self.deviation);
    }

    fn set_moments(&mut self, mean: f64, deviation: f64) {
        let varies = deviation > (ROUNDING * mean.abs()).max(f64::MIN_POSITIVE);
        (self.mean, self.deviation) = (mean, if varies { deviation } else { 0.0 });
        self.set_spread(1.0);
    }

    pub(super) fn set_spread(&mut self, spread: f64) {
        self.scale = if self.deviation > 0.0 { spread / self.deviation } else { 0.0 };
    }

    /// Returns the column to its own units.
    pub(super) fn unscale(&mut self) {
        self.set_spread(self.deviation);
    }

    /// The weighted root mean square.
    pub(super) fn spread(&self) -> f64 {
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

    /// As [`add_to`](Self::add_to), with each row also times the square of its entry of `roots`.
    #[inline(always)]
    pub(super) fn add_weighted_to(&self, multiple: f64, roots: &[f64], sum: &mut [f64]) {
        let (mean, scale) = (self.mean, self.scale);
        for ((sum, x), root) in sum.iter_mut().zip(self.values.iter()).zip(roots) {
            *sum += (x - mean) * scale * multiple * (root * root);
        }
    }
}

fn mean_and_deviation(values: &[f64], weights: &[f64]) -> (f64, f64) {
    let (mean, variance) = simd::vectorized(
        #[inline(always)]
        || {
            // Summing about one of the values makes the mean of a constant exact.
            let first = values[0];
            let mean = first + sum_pairs(values, weights, |x, weight| (x - first) * weight);
            (mean, sum_pairs(values, weights, |x, weight| (x - mean) * (x - mean) * weight))
        },
    );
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

//! The smooth part of an objective.

use nalgebra::DMatrix;

use crate::error::{check_length, check_values};
use crate::loss::Loss;
use crate::{Error, Result, simd};

/// A convex, differentiable function F.
///
/// ```
/// use saturating_splines::prox::{Ball, Smooth, Solver};
///
/// /// Σ cosh(w − 2).
/// struct Bowl;
///
/// impl Smooth for Bowl {
///     fn dimension(&self) -> usize { 3 }
///     fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
///         gradient.iter_mut().zip(point).for_each(|(g, w)| *g = (w - 2.0).sinh());
///         point.iter().map(|w| (w - 2.0).cosh()).sum()
///     }
/// }
///
/// assert_eq!(Solver::new().minimize(&mut Bowl, &Ball::linf(1.0))?.point, [1.0; 3]);
/// # Ok::<(), saturating_splines::Error>(())
/// ```
pub trait Smooth {
    /// The length of a point.
    fn dimension(&self) -> usize;

    /// Returns F(`point`) and writes its gradient. Outside F's domain, return infinity.
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64;

    /// Whether F is quadratic. Then momentum costs no second gradient.
    fn is_quadratic(&self) -> bool {
        false
    }

    /// F's share of the duality gap when its gradient g at w = `point`, where F is `value`, is
    /// scaled by s = `scale` < 1: an upper bound on F(w) + F*(sg) − s·gᵀw.
    ///
    /// The solver needs it for a gap with a norm. If F is never negative, (1 − s)·F(w) will do.
    fn scaling_gap(&mut self, _point: &[f64], _value: f64, _scale: f64) -> Option<f64> {
        None
    }
}

/// (1/n) Σ_i ℓ(x_iᵀw, y_i): the mean loss of a linear predictor with no intercept.
#[derive(Clone, Debug)]
pub struct MeanLoss<'a, L> {
    loss: L,
    x: &'a DMatrix<f64>,
    y: &'a [f64],
    eta: Vec<f64>,
    /// Each row's value, derivative and curvature.
    terms: [Vec<f64>; 3],
}

impl<'a, L: Loss> MeanLoss<'a, L> {
    /// The mean of `loss` over the rows of `x`.
    ///
    /// # Errors
    /// If there are no rows, the lengths differ, or a value or the loss's parameter is invalid.
    pub fn new(loss: L, x: &'a DMatrix<f64>, y: &'a [f64]) -> Result<Self> {
        loss.validate()?;
        check_length("the target", x.nrows(), y.len())?;
        if y.is_empty() {
            return Err(Error::NoRows);
        }
        loss.targets().check(y)?;
        for (j, column) in x.as_slice().chunks(y.len()).enumerate() {
            check_values(&format!("column {j}"), "finite", column, |_| true)?;
        }
        let zeros = || vec![0.0; y.len()];
        Ok(Self { loss, x, y, eta: zeros(), terms: [zeros(), zeros(), zeros()] })
    }

    fn columns(&self) -> std::slice::Chunks<'a, f64> {
        self.x.as_slice().chunks(self.y.len())
    }

    fn evaluate_rows(&mut self, point: &[f64]) {
        self.eta.fill(0.0);
        simd::vectorized(
            #[inline(always)]
            || {
                for (column, &w) in self.columns().zip(point).filter(|(_, w)| **w != 0.0) {
                    simd::axpy(w, column, &mut self.eta);
                }
            },
        );
        let [value, derivative, curvature] = &mut self.terms;
        self.loss.evaluate(&self.eta, self.y, value, derivative, curvature);
    }
}

impl<L: Loss> Smooth for MeanLoss<'_, L> {
    fn dimension(&self) -> usize {
        self.x.ncols()
    }

    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self.evaluate_rows(point);
        let ([value, derivative, _], n) = (&self.terms, self.y.len() as f64);
        simd::vectorized(
            #[inline(always)]
            || {
                for (slope, column) in gradient.iter_mut().zip(self.columns()) {
                    *slope = simd::dot(column, derivative) / n;
                }
            },
        );
        simd::sum(value) / n
    }

    fn is_quadratic(&self) -> bool {
        self.loss.is_quadratic()
    }

    fn scaling_gap(&mut self, point: &[f64], value: f64, scale: f64) -> Option<f64> {
        if self.is_quadratic() {
            return Some(quadratic_scaling_gap(value, scale));
        }
        self.evaluate_rows(point);
        let [value, derivative, _] = &self.terms;
        let row = |i: usize| {
            row_scaling_gap(&self.loss, self.eta[i], self.y[i], value[i], derivative[i], scale)
        };
        Some((0..self.y.len()).map(row).sum::<f64>() / self.y.len() as f64)
    }
}

/// [`Smooth::scaling_gap`] of a quadratic that is never negative.
pub(super) fn quadratic_scaling_gap(value: f64, scale: f64) -> f64 {
    (1.0 - scale).powi(2) * value
}

/// [`Smooth::scaling_gap`] of one row's loss.
pub(super) fn row_scaling_gap(
    loss: &dyn Loss,
    eta: f64,
    y: f64,
    value: f64,
    derivative: f64,
    scale: f64,
) -> f64 {
    // A loss is never negative, so this holds without a conjugate, and where rounding spoils it.
    let bound = (1.0 - scale) * value;
    let slope = scale * derivative;
    loss.conjugate(slope, y).map_or(bound, |dual| (value + dual - slope * eta).min(bound).max(0.0))
}

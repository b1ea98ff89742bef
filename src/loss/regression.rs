//! Losses of the residual η − y.

use std::sync::Arc;

use super::Loss;
use crate::Result;
use crate::error::check_positive;

/// ½(η − y)²: least squares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Squared;

impl Loss for Squared {
    #[inline(always)]
    fn value(&self, eta: f64, y: f64) -> f64 {
        0.5 * (eta - y) * (eta - y)
    }

    #[inline(always)]
    fn derivative(&self, eta: f64, y: f64) -> f64 {
        eta - y
    }

    #[inline(always)]
    fn curvature(&self, _eta: f64, _y: f64) -> f64 {
        1.0
    }

    fn name(&self) -> String {
        "squared".to_owned()
    }

    fn conjugate(&self, slope: f64, y: f64) -> Option<f64> {
        Some(slope * (0.5 * slope + y))
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn is_quadratic(&self) -> bool {
        true
    }
}

/// δ²(√(1 + ((η − y)/δ)²) − 1): squared for residuals below δ and linear above, so that
/// outliers pull with a bounded force.
///
/// With [`default`](Self::default), an estimator sets δ to 1.345 robust standard deviations of
/// a pilot fit's residuals; evaluated on its own, that loss has δ = 1. Tuning scores a row by
/// δ² ln(1 + ℓ/δ²), which one wild target cannot dominate.
#[derive(Clone, Copy, Debug)]
pub struct PseudoHuber {
    delta: f64,
    from_data: bool,
}

/// Huber's constant, at which his loss is 95% efficient on normal noise.
const DELTA_PER_SPREAD: f64 = 1.345;

impl PseudoHuber {
    /// The loss with a fixed δ, in the target's units. The paper's parameter is δ².
    pub fn new(delta: f64) -> Self {
        Self { delta, from_data: false }
    }

    /// √(1 + (residual/δ)²), without overflow.
    #[inline(always)]
    fn stretch(&self, residual: f64) -> f64 {
        let z = (residual / self.delta).abs();
        if z > 1e100 { z } else { (1.0 + z * z).sqrt() }
    }
}

impl Default for PseudoHuber {
    fn default() -> Self {
        Self { delta: 1.0, from_data: true }
    }
}

impl Loss for PseudoHuber {
    #[inline(always)]
    fn value(&self, eta: f64, y: f64) -> f64 {
        let residual = eta - y;
        residual * (residual / (1.0 + self.stretch(residual)))
    }

    #[inline(always)]
    fn derivative(&self, eta: f64, y: f64) -> f64 {
        (eta - y) * (1.0 / self.stretch(eta - y))
    }

    #[inline(always)]
    fn curvature(&self, eta: f64, y: f64) -> f64 {
        let shrink = 1.0 / self.stretch(eta - y);
        shrink * shrink * shrink
    }

    fn name(&self) -> String {
        format!("pseudo-Huber (delta {:.4e})", self.delta)
    }

    fn validate(&self) -> Result<()> {
        check_positive("delta", self.delta)
    }

    fn conjugate(&self, slope: f64, y: f64) -> Option<f64> {
        let room = 1.0 - (slope / self.delta).powi(2);
        Some(if room >= 0.0 { slope * (y + slope / (1.0 + room.sqrt())) } else { f64::INFINITY })
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn score(&self, eta: f64, y: f64) -> f64 {
        let unit = self.delta * self.delta;
        unit * (self.value(eta, y) / unit).min(f64::MAX).ln_1p()
    }

    fn with_spread(&self, spread: f64) -> Option<Arc<dyn Loss>> {
        self.from_data.then(|| Arc::new(Self::new(DELTA_PER_SPREAD * spread)) as _)
    }
}

//! Losses for counts and amounts, whose mean is m = e^η.

use super::math::{exp, ln};
use super::{Link, Loss, Targets, entropy_term};
use crate::Result;
use crate::error::check_parameter;

/// Cancellation can leave a deviance just below zero. Unlike `max`, this keeps a NaN.
#[inline(always)]
fn non_negative(deviance: f64) -> f64 {
    if deviance < 0.0 { 0.0 } else { deviance }
}

/// m − y + y ln(y/m) for y ≥ 0: counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Poisson;

impl Loss for Poisson {
    #[inline(always)]
    fn value(&self, eta: f64, y: f64) -> f64 {
        non_negative((exp(eta) - y) + y * (ln(y) - eta))
    }

    #[inline(always)]
    fn derivative(&self, eta: f64, y: f64) -> f64 {
        exp(eta) - y
    }

    #[inline(always)]
    fn curvature(&self, eta: f64, _y: f64) -> f64 {
        exp(eta)
    }

    fn name(&self) -> String {
        "Poisson".to_owned()
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn targets(&self) -> Targets {
        Targets::NonNegative
    }

    fn conjugate(&self, slope: f64, y: f64) -> Option<f64> {
        let mean = slope + y;
        Some(if mean >= 0.0 { entropy_term(mean) - entropy_term(y) - slope } else { f64::INFINITY })
    }
}

/// y/m − 1 − ln(y/m) for y > 0: amounts whose spread grows with their mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gamma;

impl Loss for Gamma {
    #[inline(always)]
    fn value(&self, eta: f64, y: f64) -> f64 {
        non_negative((y * exp(-eta) - 1.0) + (eta - ln(y)))
    }

    #[inline(always)]
    fn derivative(&self, eta: f64, y: f64) -> f64 {
        1.0 - y * exp(-eta)
    }

    #[inline(always)]
    fn curvature(&self, eta: f64, y: f64) -> f64 {
        y * exp(-eta)
    }

    fn name(&self) -> String {
        "Gamma".to_owned()
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn targets(&self) -> Targets {
        Targets::Positive
    }

    fn conjugate(&self, slope: f64, y: f64) -> Option<f64> {
        let ratio = 1.0 - slope;
        Some(if ratio >= 0.0 { entropy_term(ratio) + slope * (1.0 + ln(y)) } else { f64::INFINITY })
    }
}

/// Half the Tweedie deviance for y ≥ 0: amounts with a mass at zero, such as claim costs.
///
/// The variance is proportional to m to the power p, with 1 < p < 2. The default p is 1.5.
#[derive(Clone, Copy, Debug)]
pub struct Tweedie {
    power: f64,
}

impl Tweedie {
    /// The loss with variance power p, strictly between 1 and 2.
    pub fn new(power: f64) -> Self {
        Self { power }
    }

    /// m^(2−p) and y·m^(1−p).
    #[inline(always)]
    fn parts(&self, eta: f64, y: f64) -> (f64, f64) {
        let falling = y * exp((1.0 - self.power) * eta);
        (exp((2.0 - self.power) * eta), if y > 0.0 { falling } else { 0.0 })
    }
}

impl Default for Tweedie {
    fn default() -> Self {
        Self::new(1.5)
    }
}

impl Loss for Tweedie {
    #[inline(always)]
    fn value(&self, eta: f64, y: f64) -> f64 {
        let (rising, falling) = self.parts(eta, y);
        let perfect = if y > 0.0 { exp((2.0 - self.power) * ln(y)) } else { 0.0 };
        non_negative(
            (rising - perfect) / (2.0 - self.power) + (falling - perfect) / (self.power - 1.0),
        )
    }

    #[inline(always)]
    fn derivative(&self, eta: f64, y: f64) -> f64 {
        let (rising, falling) = self.parts(eta, y);
        rising - falling
    }

    #[inline(always)]
    fn curvature(&self, eta: f64, y: f64) -> f64 {
        let (rising, falling) = self.parts(eta, y);
        (2.0 - self.power) * rising + (self.power - 1.0) * falling
    }

    fn name(&self) -> String {
        format!("Tweedie (power {})", self.power)
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn targets(&self) -> Targets {
        Targets::NonNegative
    }

    fn validate(&self) -> Result<()> {
        let power = self.power;
        check_parameter("power", "strictly between 1 and 2", power, 1.0 < power && power < 2.0)
    }

    fn conjugate(&self, slope: f64, y: f64) -> Option<f64> {
        if y == 0.0 {
            let finite = (entropy_term(slope) - slope) / (2.0 - self.power);
            return Some(if slope >= 0.0 { finite } else { f64::INFINITY });
        }
        // The derivative rises through all reals but has no inverse in closed form.
        let mut eta = y.ln();
        for _ in 0..2000 {
            let step = (slope - self.derivative(eta, y)) / self.curvature(eta, y);
            eta += step.clamp(-1.0, 1.0);
            if step.abs() < 1e-9 {
                return Some(slope * eta - self.value(eta, y));
            }
        }
        Some(f64::INFINITY)
    }
}

//! Losses: how far a prediction η, on the link scale, is from a target y.
//!
//! | Loss | ℓ(η, y), with m = e^η | Link |
//! |---|---|---|
//! | [`Squared`] | ½(η − y)² | identity |
//! | [`PseudoHuber`] | δ²(√(1 + ((η − y)/δ)²) − 1) | identity |
//! | [`Logistic`] | ln(1 + e^η) − yη | logit |
//! | [`Poisson`] | m − y + y ln(y/m) | log |
//! | [`Gamma`] | y/m − 1 − ln(y/m) | log |
//! | [`Tweedie`] | y^(2−p)/((1−p)(2−p)) − y·m^(1−p)/(1−p) + m^(2−p)/(2−p) | log |
//!
//! Each is half a deviance: never negative, with infimum 0.

mod link;
mod log_link;
mod logistic;
pub(crate) mod math;
mod regression;

use std::sync::Arc;

pub use link::{Link, Targets};
pub use log_link::{Gamma, Poisson, Tweedie};
pub use logistic::Logistic;
pub use regression::{PseudoHuber, Squared};

use crate::{Result, simd};

/// A convex, twice differentiable loss of one prediction `eta` and one target `y`.
///
/// It must never be negative: the solvers use the loss itself as a bound on the gap.
///
/// ```
/// use saturating_splines::loss::Loss;
///
/// struct Cosh;
///
/// impl Loss for Cosh {
///     fn value(&self, eta: f64, y: f64) -> f64 { (eta - y).cosh() - 1.0 }
///     fn derivative(&self, eta: f64, y: f64) -> f64 { (eta - y).sinh() }
///     fn curvature(&self, eta: f64, y: f64) -> f64 { (eta - y).cosh() }
/// }
///
/// assert_eq!(Cosh.value(2.0, 2.0), 0.0);
/// ```
pub trait Loss: Send + Sync {
    /// ℓ(η, y).
    fn value(&self, eta: f64, y: f64) -> f64;

    /// The derivative in `eta`, not its negative.
    fn derivative(&self, eta: f64, y: f64) -> f64;

    /// The second derivative in `eta`.
    fn curvature(&self, eta: f64, y: f64) -> f64;

    /// What summaries and saved models call this loss.
    fn name(&self) -> String {
        "custom".to_owned()
    }

    /// How `eta` relates to the mean of the target.
    fn link(&self) -> Link {
        Link::Identity
    }

    /// The targets that this loss accepts.
    fn targets(&self) -> Targets {
        Targets::Real
    }

    /// Checks the loss's own parameters, once before each fit.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`](crate::Error::InvalidParameter) if one is out of range.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// The convex conjugate, sup over η of `slope`·η − ℓ(η, y), infinite outside its domain.
    /// Proximal solvers need it for a duality gap.
    fn conjugate(&self, _slope: f64, _y: f64) -> Option<f64> {
        None
    }

    /// An upper bound on the curvature for all `eta` and `y`, if there is one.
    fn curvature_bound(&self) -> Option<f64> {
        None
    }

    /// Whether the curvature is the same for all `eta`, so that one Newton step is exact.
    fn is_quadratic(&self) -> bool {
        false
    }

    /// What tuning averages over held-out rows. Lower is better.
    fn score(&self, eta: f64, y: f64) -> f64 {
        self.value(eta, y)
    }

    /// For a loss that takes its scale from the data: the loss to use when the residuals have
    /// this positive robust standard deviation. Estimators measure that with a pilot fit.
    fn with_spread(&self, _spread: f64) -> Option<Arc<dyn Loss>> {
        None
    }

    /// Writes the value, derivative and curvature of each row. All slices have one length.
    ///
    /// The default is vectorised wherever the three methods inline.
    fn evaluate(
        &self,
        eta: &[f64],
        y: &[f64],
        value: &mut [f64],
        derivative: &mut [f64],
        curvature: &mut [f64],
    ) {
        simd::vectorized(
            #[inline(always)]
            || evaluate_rows(self, eta, y, value, derivative, curvature),
        );
    }
}

#[inline(always)]
fn evaluate_rows<L: Loss + ?Sized>(
    loss: &L,
    eta: &[f64],
    y: &[f64],
    value: &mut [f64],
    derivative: &mut [f64],
    curvature: &mut [f64],
) {
    let outputs = value.iter_mut().zip(derivative).zip(curvature);
    for ((&eta, &y), ((value, derivative), curvature)) in eta.iter().zip(y).zip(outputs) {
        // One statement, so that the three share their exponential.
        (*value, *derivative, *curvature) =
            (loss.value(eta, y), loss.derivative(eta, y), loss.curvature(eta, y));
    }
}

/// x ln x, continued to 0 at 0.
fn entropy_term(x: f64) -> f64 {
    x * math::ln(x)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    fn cases() -> Vec<(Box<dyn Loss>, [f64; 2])> {
        vec![
            (Box::new(Squared), [-1.0, 2.5]),
            (Box::new(PseudoHuber::new(0.7)), [-1.0, 2.5]),
            (Box::new(Logistic), [0.0, 1.0]),
            (Box::new(Poisson), [0.0, 3.0]),
            (Box::new(Gamma), [0.2, 3.0]),
            (Box::new(Tweedie::new(1.3)), [0.0, 3.0]),
        ]
    }

    #[test]
    fn derivatives_match_finite_differences_and_conjugates_meet_fenchel() {
        let step = 1e-5;
        for (loss, targets) in cases() {
            for (y, eta) in targets.into_iter().flat_map(|y| [(y, -2.1), (y, 0.3), (y, 1.7)]) {
                let slope = loss.derivative(eta, y);
                let rise = loss.value(eta + step, y) - loss.value(eta - step, y);
                assert_relative_eq!(slope, rise / (2.0 * step), max_relative = 1e-7);
                let bend = loss.derivative(eta + step, y) - loss.derivative(eta - step, y);
                assert_relative_eq!(loss.curvature(eta, y), bend / (2.0 * step), epsilon = 1e-7);
                let conjugate = loss.conjugate(slope, y).unwrap();
                assert_relative_eq!(loss.value(eta, y) + conjugate, slope * eta, epsilon = 1e-9);
            }
        }
    }

    #[test]
    fn a_perfect_prediction_costs_nothing() {
        for (loss, targets) in cases() {
            for y in targets {
                let eta = loss.link().apply(y).clamp(-200.0, 200.0);
                assert_relative_eq!(loss.value(eta, y), 0.0, epsilon = 1e-14);
            }
        }
    }

    #[test]
    fn a_confident_wrong_score_costs_the_score() {
        assert_eq!([Logistic.value(800.0, 0.0), Logistic.value(-800.0, 1.0)], [800.0; 2]);
    }

    #[test]
    fn pseudo_huber_is_accurate_at_both_extremes() {
        let loss = PseudoHuber::new(2.0);
        assert_relative_eq!(loss.value(1e-20, 0.0), 0.5e-40, epsilon = 0.0, max_relative = 1e-14);
        assert_relative_eq!(loss.value(1e200, 0.0), 2e200, max_relative = 1e-14);
        assert_relative_eq!(loss.derivative(1e200, 0.0), 2.0, max_relative = 1e-14);
    }
}

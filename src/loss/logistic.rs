//! The loss for two classes.

use super::{Link, Loss, Targets, entropy_term, math};

/// ln(1 + e^η) − yη for y ∈ {0, 1}: the log loss of the probability 1/(1 + e^−η).
#[derive(Clone, Copy, Debug, Default)]
pub struct Logistic;

impl Loss for Logistic {
    #[inline(always)]
    fn value(&self, eta: f64, y: f64) -> f64 {
        (eta.max(0.0) - y * eta) + math::ln_1p(math::exp(-eta.abs()))
    }

    #[inline(always)]
    fn derivative(&self, eta: f64, y: f64) -> f64 {
        // Working from the smaller probability keeps tiny residuals accurate.
        let smaller = Link::Logit.inverse(-eta.abs());
        if eta >= 0.0 { (1.0 - y) - smaller } else { smaller - y }
    }

    #[inline(always)]
    fn curvature(&self, eta: f64, _y: f64) -> f64 {
        let smaller = Link::Logit.inverse(-eta.abs());
        smaller * (1.0 - smaller)
    }

    fn name(&self) -> String {
        "logistic".to_owned()
    }

    fn link(&self) -> Link {
        Link::Logit
    }

    fn targets(&self) -> Targets {
        Targets::Binary
    }

    fn conjugate(&self, slope: f64, y: f64) -> Option<f64> {
        let (positive, negative) = (y + slope, (1.0 - y) - slope);
        Some(if positive >= 0.0 && negative >= 0.0 {
            entropy_term(positive) + entropy_term(negative)
        } else {
            f64::INFINITY
        })
    }

    fn curvature_bound(&self) -> Option<f64> {
        Some(0.25)
    }
}

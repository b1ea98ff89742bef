//! The two facts about a loss that outlive a fit: its link and its valid targets.

use super::math;
use crate::Result;
use crate::error::check_values;

/// The map from the mean of the target (the response scale) to η (the link scale).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Link {
    /// η is the mean.
    Identity,
    /// η is the log-odds of the positive class.
    Logit,
    /// η is the logarithm of the mean.
    Log,
}

impl Link {
    /// The η of a mean.
    pub fn apply(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Log => mean.ln(),
        }
    }

    /// The mean of an η.
    #[inline(always)]
    pub fn inverse(self, eta: f64) -> f64 {
        match self {
            Self::Identity => eta,
            Self::Logit => {
                let odds = math::exp(-eta.abs());
                (if eta >= 0.0 { 1.0 } else { odds }) * (1.0 / (1.0 + odds))
            }
            Self::Log => math::exp(eta),
        }
    }
}

/// The targets that a loss accepts. None accepts NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Targets {
    /// Any number.
    Real,
    /// Two classes, which the loss sees as 0 and 1. Folds are stratified by class.
    Binary,
    /// Zero or more.
    NonNegative,
    /// More than zero.
    Positive,
}

impl Targets {
    pub(crate) fn check(self, y: &[f64]) -> Result<()> {
        let what = "the target";
        match self {
            Self::Real => check_values(what, "finite", y, |_| true),
            Self::Binary => check_values(what, "0 or 1", y, |y| y == 0.0 || y == 1.0),
            Self::NonNegative => check_values(what, "finite and non-negative", y, |y| y >= 0.0),
            Self::Positive => check_values(what, "finite and positive", y, |y| y > 0.0),
        }
    }
}

//! Why a solver stopped.

use std::fmt;

/// Why a solver stopped. Whatever the status, the model is feasible and its gap is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Status {
    /// The certificate met the tolerance.
    Converged,
    /// The fit is optimal without spending its budget, so a larger budget changes nothing.
    SlackBudget,
    /// Rounding stopped all progress before the certificate met the tolerance.
    Stalled,
    /// The iterations allowed ran out.
    IterationLimit,
    /// The model needs more knots than allowed.
    KnotLimit,
    /// The time allowed ran out.
    TimeLimit,
    /// The progress callback asked to stop.
    Cancelled,
}

impl Status {
    /// Whether the fit is optimal: [`Converged`](Self::Converged) or
    /// [`SlackBudget`](Self::SlackBudget).
    pub fn is_converged(self) -> bool {
        matches!(self, Self::Converged | Self::SlackBudget)
    }

    /// Whether the caller's time limit or callback stopped the work.
    pub(crate) fn is_interrupted(self) -> bool {
        matches!(self, Self::TimeLimit | Self::Cancelled)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::SlackBudget => "converged with a slack budget",
            Self::Stalled => "NOT CONVERGED: rounding stopped progress short of the tolerance",
            Self::IterationLimit => "NOT CONVERGED: reached the iteration limit",
            Self::KnotLimit => "NOT CONVERGED: reached the knot limit",
            Self::TimeLimit => "NOT CONVERGED: reached the time limit",
            Self::Cancelled => "NOT CONVERGED: cancelled by the progress callback",
        })
    }
}

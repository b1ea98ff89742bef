//! Watching a fit, and stopping it early.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::Status;

/// What a fit is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Measuring the spread of the residuals, for a robust loss.
    Pilot,
    /// Scoring the points of a grid on held-out rows.
    Tuning,
    /// Tuning again, for the adaptive refit.
    Refitting,
    /// Looking for pairs of features that interact.
    Searching,
    /// Fitting all the rows.
    Fitting,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pilot => "pilot fit",
            Self::Tuning => "tuning",
            Self::Refitting => "adaptive refit",
            Self::Searching => "searching for interactions",
            Self::Fitting => "fitting",
        })
    }
}

/// What a progress callback is told, about once per round of a solver.
///
/// Folds run in parallel, so calls come from several threads and `step` can go back by one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What the fit is doing.
    pub stage: Stage,
    /// The point of the grid that is being solved, from 0.
    pub step: usize,
    /// The points of the grid, unless it is still growing.
    pub steps: Option<usize>,
    /// The τ or λ that is being solved.
    pub parameter: f64,
    /// The time since the fit began.
    pub elapsed: Duration,
}

type Callback = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

/// An estimator's progress callback and time limit.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    pub(crate) callback: Option<Arc<Callback>>,
    pub(crate) time_limit: Option<Duration>,
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("time_limit", &self.time_limit).finish_non_exhaustive()
    }
}

impl Watch {
    /// Starts the clock.
    pub(crate) fn start(&self) -> Monitor {
        Monitor { watch: self.clone(), start: Instant::now(), stopped: OnceLock::new() }
    }
}

/// The [`Watch`] of one running fit, shared by its threads.
#[derive(Debug)]
pub(crate) struct Monitor {
    watch: Watch,
    start: Instant,
    stopped: OnceLock<Status>,
}

impl Monitor {
    /// Tells the callback, and returns why to stop, if so. A stop is final.
    pub(crate) fn report(
        &self,
        stage: Stage,
        step: usize,
        steps: Option<usize>,
        parameter: f64,
    ) -> Option<Status> {
        if let (None, Some(callback)) = (self.stopped(), &self.watch.callback) {
            let elapsed = self.start.elapsed();
            if callback(&Progress { stage, step, steps, parameter, elapsed }).is_break() {
                self.stopped.get_or_init(|| Status::Cancelled);
            }
        }
        self.stopped()
    }

    /// Why to stop, if so, without telling the callback.
    pub(crate) fn stopped(&self) -> Option<Status> {
        if self.watch.time_limit.is_some_and(|limit| self.start.elapsed() >= limit) {
            self.stopped.get_or_init(|| Status::TimeLimit);
        }
        self.stopped.get().copied()
    }
}

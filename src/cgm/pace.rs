//! Whether the solver's rounds still make progress.

/// Rounds in a row without progress after which rounding has won.
const PATIENCE: usize = 4;
/// So many rounds that together gain next to nothing count as one without progress.
const SLOW_ROUNDS: usize = 12;

/// The recent history of the loss and the gap.
pub(super) struct Pace {
    idle_rounds: usize,
    least_gap: f64,
    /// Rounds since the loss or the gap last fell by an amount that matters, and both of them then.
    slow_rounds: usize,
    marked_loss: f64,
    marked_gap: f64,
}

impl Pace {
    pub(super) fn new() -> Self {
        let none = f64::INFINITY;
        Self {
            idle_rounds: 0,
            least_gap: none,
            slow_rounds: 0,
            marked_loss: none,
            marked_gap: none,
        }
    }

    /// Notes a round's outcome. `has_fallen` says whether the loss fell by more than rounding.
    pub(super) fn record(&mut self, has_fallen: bool, loss: f64, gap: f64, goal: f64) {
        let has_moved = has_fallen || gap < 0.7 * self.least_gap;
        self.idle_rounds = if has_moved { 0 } else { self.idle_rounds + 1 };
        self.least_gap = self.least_gap.min(gap);
        if loss < self.marked_loss - goal || gap < 0.5 * self.marked_gap {
            (self.marked_loss, self.marked_gap, self.slow_rounds) = (loss, self.least_gap, 0);
        }
        self.slow_rounds += 1;
    }

    /// Whether the next round should start afresh and go carefully.
    pub(super) fn is_stuck(&self) -> bool {
        self.idle_rounds > 0 || self.slow_rounds.is_multiple_of(SLOW_ROUNDS)
    }

    pub(super) fn has_stalled(&self) -> bool {
        self.idle_rounds >= PATIENCE || self.slow_rounds > (PATIENCE + 1) * SLOW_ROUNDS
    }
}

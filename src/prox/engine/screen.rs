//! Safe screening: proving blocks optimal at zero without reading their columns.

use super::blocks::Block;
use super::objective::Objective;

/// For each variable outside the working set, an interval that holds its slope.
pub(super) struct Screen {
    /// The middle of each interval.
    slopes: Vec<f64>,
    /// The largest size that each slope can have.
    bounds: Vec<f64>,
    spreads: Vec<f64>,
}

impl Screen {
    /// Starts from exact slopes.
    pub(super) fn new(objective: &mut dyn Objective, spreads: Vec<f64>) -> Self {
        let mut slopes = vec![0.0; spreads.len()];
        objective.slopes(&Vec::from_iter(0..spreads.len()), &mut slopes);
        objective.drift();
        Self { bounds: slopes.iter().map(|slope| slope.abs()).collect(), slopes, spreads }
    }

    /// Estimates of the slopes, exact for the blocks that [`check`](Self::check) had to read.
    pub(super) fn slopes(&self) -> &[f64] {
        &self.slopes
    }

    pub(super) fn spreads(&self) -> &[f64] {
        &self.spreads
    }

    /// Widens the intervals by how far the objective has moved, and recomputes the slopes of
    /// those `blocks` that might then not be optimal at zero.
    pub(super) fn check<'a>(
        &mut self,
        objective: &mut dyn Objective,
        blocks: impl Iterator<Item = &'a Block>,
        lambda: f64,
    ) {
        let (ratio, distance) = objective.drift();
        for ((slope, bound), spread) in
            self.slopes.iter_mut().zip(&mut self.bounds).zip(&self.spreads)
        {
            *slope *= ratio;
            *bound = (ratio.abs() * *bound + distance * spread).min(f64::MAX);
        }
        let unproved =
            blocks.filter(|block| block.violation(lambda, block.of(&self.bounds)) != 0.0);
        let variables: Vec<usize> = unproved.flat_map(|block| block.span.clone()).collect();
        let mut exact = vec![0.0; variables.len()];
        objective.slopes(&variables, &mut exact);
        for (j, slope) in variables.into_iter().zip(exact) {
            (self.slopes[j], self.bounds[j]) = (slope, slope.abs());
        }
    }
}

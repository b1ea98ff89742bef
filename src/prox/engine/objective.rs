//! What the engine asks of the loss term.

use super::gram::Gram;
use super::surface::Surface;

/// The weighted mean loss, at a point that moves along lines.
///
/// Its Hessian is the one at the last call of [`refresh`](Self::refresh).
pub(super) trait Objective: Send {
    fn value(&self) -> f64;

    /// The size of the value, leaving out what a few wild targets add to a robust loss. Their
    /// share is nearly constant, so it must not loosen any tolerance.
    fn unit(&self) -> f64 {
        self.value()
    }

    /// The uncertainty that rounding leaves in a change of the value.
    fn rounding(&self) -> f64;

    /// Writes the negative gradient in `variables`.
    fn slopes(&self, variables: &[usize], slopes: &mut [f64]);

    /// Grows `hessian` to cover all of `variables`.
    fn extend_hessian(&self, hessian: &mut Gram, variables: &[usize]);

    /// The Hessian in `variables` in terms of the rows, if they are kept.
    fn rows<'a>(&'a self, _variables: &'a [usize]) -> Option<Surface<'a>> {
        None
    }

    /// Sets the line to search along.
    fn aim(&mut self, variables: &[usize], direction: &[f64]);

    /// The change in value from a step of this length along the line.
    fn try_step(&mut self, step: f64) -> f64;

    /// Moves by the step last tried.
    fn accept(&mut self);

    /// See [`Smooth::scaling_gap`](crate::prox::Smooth::scaling_gap).
    fn scaling_gap(&self, scale: f64) -> f64;

    /// The Hessian in `variables` at the current point, even if the one held is older.
    fn current_hessian(&self, variables: &[usize]) -> Gram {
        let mut hessian = Gram::default();
        self.extend_hessian(&mut hessian, variables);
        hessian
    }

    /// Takes the Hessian at the current point. Returns false if it never changes.
    fn refresh(&mut self) -> bool {
        false
    }

    /// A pair (α, δ) such that each slope is now within δ × its column's spread of α × what it
    /// was at the last call.
    fn drift(&mut self) -> (f64, f64) {
        (1.0, f64::MAX)
    }
}

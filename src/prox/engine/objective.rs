//! What the engine asks of the loss term, and the form of it that needs no rows.

use super::gram::Gram;
use crate::prox::smooth::quadratic_scaling_gap;
use crate::simd;

/// The weighted mean loss, at a point that moves along lines.
///
/// Its Hessian is the one at the last call of [`refresh`](Self::refresh).
pub(super) trait Objective: Send {
    fn value(&self) -> f64;

    /// The uncertainty that rounding leaves in the value.
    fn rounding(&self) -> f64;

    /// Writes the negative gradient in `variables`.
    fn slopes(&self, variables: &[usize], slopes: &mut [f64]);

    /// Grows `hessian` to cover all of `variables`.
    fn extend_hessian(&self, hessian: &mut Gram, variables: &[usize]);

    /// Writes the Hessian in `variables` times `direction`.
    fn multiply(&mut self, variables: &[usize], direction: &[f64], product: &mut [f64]);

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

/// A quadratic loss as its Gram matrix, after which a path costs nothing per row.
pub(super) struct Moments {
    gram: Gram,
    slopes: Vec<f64>,
    value: f64,
    rounding: f64,
    /// The Gram matrix times the line's direction, and the line's slope and curvature.
    product: Vec<f64>,
    descent: f64,
    curvature: f64,
    step: f64,
}

impl Moments {
    pub(super) fn new(rows: &dyn Objective, n_variables: usize) -> Self {
        let all: Vec<usize> = (0..n_variables).collect();
        let mut slopes = vec![0.0; n_variables];
        rows.slopes(&all, &mut slopes);
        Self {
            gram: rows.current_hessian(&all),
            slopes,
            value: rows.value(),
            rounding: 16.0 * f64::EPSILON * rows.value(),
            product: vec![0.0; n_variables],
            descent: 0.0,
            curvature: 0.0,
            step: 0.0,
        }
    }

    fn change(&self) -> f64 {
        self.step * (0.5 * self.step * self.curvature - self.descent)
    }
}

impl Objective for Moments {
    fn value(&self) -> f64 {
        self.value.max(0.0)
    }

    fn rounding(&self) -> f64 {
        self.rounding
    }

    fn slopes(&self, variables: &[usize], slopes: &mut [f64]) {
        slopes.iter_mut().zip(variables).for_each(|(slope, &j)| *slope = self.slopes[j]);
    }

    fn extend_hessian(&self, hessian: &mut Gram, variables: &[usize]) {
        hessian.extend_from(&self.gram, variables);
    }

    fn multiply(&mut self, variables: &[usize], direction: &[f64], product: &mut [f64]) {
        self.aim(variables, direction);
        product.iter_mut().zip(variables).for_each(|(entry, &j)| *entry = self.product[j]);
    }

    fn aim(&mut self, variables: &[usize], direction: &[f64]) {
        self.product.fill(0.0);
        let moves = variables.iter().zip(direction);
        moves.clone().for_each(|(&j, &d)| self.gram.add_rows(j, &[d], &mut self.product));
        self.descent = moves.clone().map(|(&j, d)| d * self.slopes[j]).sum();
        self.curvature = moves.map(|(&j, d)| d * self.product[j]).sum::<f64>().max(0.0);
    }

    fn try_step(&mut self, step: f64) -> f64 {
        self.step = step;
        self.change()
    }

    fn accept(&mut self) {
        self.value += self.change();
        simd::axpy(-self.step, &self.product, &mut self.slopes);
    }

    fn scaling_gap(&self, scale: f64) -> f64 {
        quadratic_scaling_gap(self.value() + self.rounding, scale)
    }
}

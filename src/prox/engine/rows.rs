//! The loss term, evaluated row by row.

use std::sync::Arc;

use super::design::{self, Column};
use super::gram::Gram;
use super::objective::Objective;
use super::surface::Surface;
use crate::loss::{Link, Loss};
use crate::prox::smooth::{quadratic_scaling_gap, row_scaling_gap};
use crate::robust::weighted_median;
use crate::simd::{self, sum_pairs};

/// The least damping. It keeps a step finite where the curvature has underflowed.
const MIN_DAMPING: f64 = 1e-8;
/// A mean loss beyond this many typical rows' comes from wild targets.
const MAX_TYPICAL_LOSSES: f64 = 1e6;

/// The loss and its derivatives in each row, at one point.
#[derive(Clone)]
struct Terms {
    eta: Vec<f64>,
    value: Vec<f64>,
    derivative: Vec<f64>,
    curvature: Vec<f64>,
}

pub(super) struct Rows<'a> {
    loss: Arc<dyn Loss>,
    columns: Vec<Column<'a>>,
    y: Vec<f64>,
    /// They sum to 1.
    weights: Vec<f64>,
    now: Terms,
    trial: Terms,
    /// The change in η along the line, and the step last tried on it.
    direction: Vec<f64>,
    step: f64,
    value: f64,
    max_unit: f64,
    /// Each row's weight times the negative derivative.
    residuals: Vec<f64>,
    /// The derivatives at the last call of `drift`.
    anchor: Vec<f64>,
    /// The root of each row's weight times its curvature, at the last call of `refresh`.
    roots: Vec<f64>,
    /// The share of the secant curvature ℓ′²/2ℓ that a row has at least. Far from its target a
    /// robust loss is nearly straight, and Newton steps overshoot without it.
    damping: f64,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        loss: Arc<dyn Loss>,
        columns: Vec<Column<'a>>,
        y: Vec<f64>,
        weights: Vec<f64>,
        eta: Vec<f64>,
    ) -> Self {
        let zeros = || vec![0.0; y.len()];
        let terms = |eta| Terms { eta, value: zeros(), derivative: zeros(), curvature: zeros() };
        let mut rows = Self {
            now: terms(eta),
            trial: terms(zeros()),
            direction: zeros(),
            residuals: zeros(),
            anchor: zeros(),
            roots: Vec::new(),
            step: 1.0,
            value: 0.0,
            max_unit: f64::INFINITY,
            damping: MIN_DAMPING,
            loss,
            columns,
            y,
            weights,
        };
        rows.try_step(1.0);
        rows.accept();
        rows.max_unit = rows.typical_loss().map_or(f64::INFINITY, |loss| MAX_TYPICAL_LOSSES * loss);
        rows.roots = rows.current_roots();
        rows
    }

    /// For a robust loss, the median row's. What a gradient step would save keeps it positive
    /// where most targets are tied.
    fn typical_loss(&self) -> Option<f64> {
        let is_robust = self.loss.link() == Link::Identity && !self.loss.is_quadratic();
        let bound = self.loss.curvature_bound().filter(|_| is_robust)?;
        let Terms { value, derivative, .. } = &self.now;
        let median = weighted_median(value.iter().copied().zip(self.weights.iter().copied()))?;
        Some(median + 0.5 * self.mean(derivative, derivative, |a, b| a * b) / bound)
    }

    fn current_roots(&self) -> Vec<f64> {
        let Terms { value, derivative, curvature, .. } = &self.now;
        // Keeps the secant finite where a loss has rounded to zero.
        let least = (1e-6 * self.unit()).max(f64::MIN_POSITIVE);
        let rows = value.iter().zip(derivative).zip(curvature).zip(&self.weights);
        let root = |(((value, slope), curvature), weight): (((&f64, &f64), &f64), &f64)| {
            let secant = slope * (slope / (2.0 * value + least));
            (weight * curvature.max(self.damping * secant)).sqrt()
        };
        rows.map(root).collect()
    }

    /// The weighted mean of `term` over pairs of row values.
    fn mean(&self, a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
        a.iter().zip(b).zip(&self.weights).map(|((&a, &b), weight)| weight * term(a, b)).sum()
    }
}

impl Objective for Rows<'_> {
    fn value(&self) -> f64 {
        self.value
    }

    fn unit(&self) -> f64 {
        self.value.min(self.max_unit)
    }

    fn rounding(&self) -> f64 {
        let of_eta = sum_pairs(&self.residuals, &self.now.eta, |r, eta| (r * eta).abs());
        let of_exponentials = match self.loss.link() {
            Link::Identity => 0.0,
            _ => simd::dot(&self.weights, &self.now.curvature),
        };
        16.0 * f64::EPSILON * (self.unit() + of_eta + of_exponentials)
    }

    fn slopes(&self, variables: &[usize], slopes: &mut [f64]) {
        design::multiply_transposed(&self.columns, variables, &self.residuals, slopes);
    }

    fn extend_hessian(&self, hessian: &mut Gram, variables: &[usize]) {
        hessian.extend(&self.columns, variables, &self.roots);
    }

    fn rows<'a>(&'a self, variables: &'a [usize]) -> Option<Surface<'a>> {
        Some(Surface::Rows { columns: &self.columns, variables, roots: &self.roots })
    }

    fn aim(&mut self, variables: &[usize], direction: &[f64]) {
        design::multiply(&self.columns, variables, direction, &mut self.direction);
    }

    fn try_step(&mut self, step: f64) -> f64 {
        self.step = step;
        let (now, Terms { eta, value, derivative, curvature }) = (&self.now, &mut self.trial);
        eta.copy_from_slice(&now.eta);
        simd::axpy(step, &self.direction, eta);
        self.loss.evaluate(eta, &self.y, value, derivative, curvature);
        let mut change = 0.0;
        for (i, weight) in self.weights.iter().enumerate() {
            let difference = value[i] - now.value[i];
            // The trapezoid rule does not cancel, and is exact where the curvature is constant.
            let trapezoid = 0.5 * step * self.direction[i] * (derivative[i] + now.derivative[i]);
            let is_short = (curvature[i] - now.curvature[i]).abs() < 1e-4 * now.curvature[i];
            let cancels = difference.abs() <= 1e-9 * now.value[i];
            change += weight * if is_short | cancels { trapezoid } else { difference };
        }
        change
    }

    fn accept(&mut self) {
        std::mem::swap(&mut self.now, &mut self.trial);
        self.value = simd::dot(&self.weights, &self.now.value);
        let rows = self.weights.iter().zip(&self.now.derivative);
        self.residuals.iter_mut().zip(rows).for_each(|(r, (weight, slope))| *r = -weight * slope);
        let factor = if self.step < 1.0 { 4.0 / self.step } else { 0.5 };
        self.damping = (self.damping * factor).clamp(MIN_DAMPING, 1.0);
    }

    fn scaling_gap(&self, scale: f64) -> f64 {
        if self.loss.is_quadratic() || scale == 1.0 {
            return quadratic_scaling_gap(self.value, scale);
        }
        let Terms { eta, value, derivative, .. } = &self.now;
        let row =
            |i| row_scaling_gap(&*self.loss, eta[i], self.y[i], value[i], derivative[i], scale);
        self.weights.iter().enumerate().map(|(i, weight)| weight * row(i)).sum()
    }

    fn current_hessian(&self, variables: &[usize]) -> Gram {
        let mut hessian = Gram::default();
        hessian.extend(&self.columns, variables, &self.current_roots());
        hessian
    }

    fn refresh(&mut self) -> bool {
        let changes = !self.loss.is_quadratic();
        if changes {
            self.roots = self.current_roots();
        }
        changes
    }

    /// By Cauchy–Schwarz, with the α that makes δ least.
    fn drift(&mut self) -> (f64, f64) {
        let (old, new) = (&self.anchor, &self.now.derivative);
        let length = self.mean(old, old, |a, b| a * b);
        let ratio = if length > 0.0 { self.mean(old, new, |a, b| a * b) / length } else { 0.0 };
        let distance = self.mean(old, new, |old, new| (new - ratio * old).powi(2)).sqrt();
        self.anchor.copy_from_slice(new);
        (ratio, distance)
    }
}

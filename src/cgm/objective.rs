//! The loss over the rows, as a function of their predictions.

use super::Problem;
use super::bounds::Penalty;
use crate::simd::{self, sum_pairs, vectorized};

/// Rows per pass, few enough to stay in the fastest cache between the steps of one.
const BLOCK: usize = 512;
/// The intercept is optimal once the residuals sum to this share of their absolute values.
const BALANCE: f64 = 1e-10;
/// Residuals that sum to less are about to underflow.
const UNDERFLOW: f64 = 1e-290;
/// Enough bisections to cross the whole range of `f64`.
const MAX_INTERCEPT_STEPS: usize = 2200;

/// Predictions, and the weighted loss and its derivatives there.
#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    pub eta: Vec<f64>,
    pub residuals: Vec<f64>,
    pub curvature: Vec<f64>,
    pub loss: f64,
    residual_sum: f64,
    residual_size: f64,
    curvature_sum: f64,
    /// The rounding error of a prediction.
    eta_noise: f64,
}

/// How a step changed the fit.
pub(super) struct Change {
    /// The fall in loss, which is NaN or negative for a failed step.
    pub decrease: f64,
    /// The largest change of a prediction.
    pub length: f64,
    /// The squared error of the Hessian along the step, relative to the step.
    pub mismatch: f64,
}

impl Fit {
    pub(super) fn new(n_rows: usize) -> Self {
        let zeros = || vec![0.0; n_rows];
        Self { eta: zeros(), residuals: zeros(), curvature: zeros(), ..Self::default() }
    }

    /// Computes everything else from `eta`.
    pub(super) fn evaluate(&mut self, problem: &Problem, penalty: Option<&Penalty>) {
        let (mut values, mut sums, mut largest) = ([0.0; BLOCK], [0.0; 4], 0.0_f64);
        for start in (0..self.eta.len()).step_by(BLOCK) {
            let rows = start..self.eta.len().min(start + BLOCK);
            let (eta, values) = (&self.eta[rows.clone()], &mut values[..rows.len()]);
            let residuals = &mut self.residuals[rows.clone()];
            let curvature = &mut self.curvature[rows.clone()];
            problem.loss.evaluate(eta, &problem.y[rows.clone()], values, residuals, curvature);
            vectorized(
                #[inline(always)]
                || {
                    if let Some(weights) = &problem.weights {
                        for column in [&mut *values, &mut *residuals, &mut *curvature] {
                            column
                                .iter_mut()
                                .zip(&weights[rows.clone()])
                                .for_each(|(x, w)| *x *= w);
                        }
                    }
                    if let Some(penalty) = penalty {
                        penalty.add_to(
                            start,
                            eta,
                            [&mut *values, &mut *residuals, &mut *curvature],
                        );
                    }
                    sums[0] += simd::sum(values);
                    sums[1] += simd::sum(residuals);
                    sums[2] += sum_pairs(residuals, residuals, |r, _| r.abs());
                    sums[3] += simd::sum(curvature);
                    largest = largest.max(simd::max_pairs(eta, eta, |eta, _| eta.abs()));
                },
            );
        }
        [self.loss, self.residual_sum, self.residual_size, self.curvature_sum] = sums;
        self.eta_noise = 4.0 * f64::EPSILON * largest;
    }

    pub(super) fn is_finite(&self) -> bool {
        (self.loss + self.residual_size + self.curvature_sum + self.eta_noise).is_finite()
    }

    /// Moves the intercept to its optimum, without which the gap is no bound, and returns the
    /// shift. This is Newton's method inside a bracket.
    pub(super) fn balance(&mut self, problem: &Problem, penalty: Option<&Penalty>) -> f64 {
        let (mut shift, mut bracket) = (0.0_f64, [f64::NEG_INFINITY, f64::INFINITY]);
        let mut previous = f64::INFINITY;
        for _ in 0..MAX_INTERCEPT_STEPS {
            let is_balanced = self.residual_sum.abs() <= BALANCE * self.residual_size;
            if self.is_finite() && (is_balanced || self.residual_size < UNDERFLOW) {
                break;
            }
            bracket[usize::from(self.residual_sum > 0.0)] = shift;
            // A step much longer than the predictions would wipe out their differences.
            let reach = 1.0 + self.eta_noise / f64::EPSILON;
            let mut step = (-self.residual_sum / self.curvature_sum).clamp(-reach, reach);
            let is_inside = bracket[0] < shift + step && shift + step < bracket[1];
            let middle = bracket[0].midpoint(bracket[1]);
            if middle.is_finite() && !(is_inside && step.abs() < 0.5 * previous) {
                step = middle - shift;
            }
            if step.is_nan() || step.abs() <= 0.25 * self.eta_noise {
                break;
            }
            (shift, previous) = (shift + step, step.abs());
            self.eta.iter_mut().for_each(|eta| *eta += step);
            self.evaluate(problem, penalty);
        }
        shift
    }

    /// The change from `self` to `next`, after a step that assumed this `curvature`.
    pub(super) fn change_to(&self, next: &Self, curvature: &[f64]) -> Change {
        let (mut sums, mut length) = ([0.0; 3], 0.0_f64);
        let mut buffers = [[0.0; BLOCK]; 2];
        for start in (0..self.eta.len()).step_by(BLOCK) {
            let rows = start..self.eta.len().min(start + BLOCK);
            let [steps, errors] = buffers.each_mut().map(|buffer| &mut buffer[..rows.len()]);
            let (old, new) = (&self.residuals[rows.clone()], &next.residuals[rows.clone()]);
            let etas = next.eta[rows.clone()].iter().zip(&self.eta[rows.clone()]);
            let curvature = &curvature[rows];
            vectorized(
                #[inline(always)]
                || {
                    steps.iter_mut().zip(etas).for_each(|(step, (new, old))| *step = new - old);
                    for (row, error) in errors.iter_mut().enumerate() {
                        *error = new[row] - old[row] - curvature[row] * steps[row];
                    }
                    sums[0] -= 0.5 * (simd::dot(old, steps) + simd::dot(new, steps));
                    sums[1] += sum_pairs(errors, curvature, |error, h| error * error / h);
                    sums[2] += sum_pairs(steps, curvature, |step, h| step * step * h);
                    length = length.max(simd::max_pairs(steps, steps, |step, _| step.abs()));
                },
            );
        }
        // Where the losses are too close to subtract, the trapezoid rule is nearly exact.
        let is_close = (self.loss - next.loss).abs() <= 64.0 * f64::EPSILON * self.loss;
        let decrease = if is_close { sums[0] } else { self.loss - next.loss };
        let decrease = if next.is_finite() { decrease } else { f64::NAN };
        Change { decrease, length, mismatch: sums[1] / sums[2] }
    }

    /// How far a prediction typically is from where its row wants it.
    pub(super) fn typical_step(&self) -> f64 {
        self.residual_size / self.curvature_sum
    }

    pub(super) fn residual_size(&self) -> f64 {
        self.residual_size
    }

    pub(super) fn curvature_sum(&self) -> f64 {
        self.curvature_sum
    }

    /// The loss that rounding the predictions can cost at an optimum.
    pub(super) fn resolution(&self) -> f64 {
        self.eta_noise * self.eta_noise * self.curvature_sum
    }

    /// The loss that is left only because the best intercept is infinite, as with a single class.
    pub(super) fn underflow(&self) -> f64 {
        let is_one_sided = self.residual_sum.abs() == self.residual_size;
        if is_one_sided && self.residual_size < UNDERFLOW { self.loss } else { 0.0 }
    }

    /// The change in loss that rounding can account for.
    pub(super) fn loss_noise(&self) -> f64 {
        self.eta_noise * self.residual_size + self.resolution()
    }

    /// The λ that rounding can account for.
    pub(super) fn lambda_noise(&self) -> f64 {
        let row_errors = self.eta_noise * self.curvature_sum + f64::EPSILON * self.residual_size;
        row_errors / (self.eta.len() as f64).sqrt()
    }
}

/// A first guess at the best constant: the link of the mean target, less the mean offset.
pub(super) fn starting_intercept(problem: &Problem) -> f64 {
    let mean = |values: &[f64]| match &problem.weights {
        // About the first value, so that a constant target is met exactly.
        Some(weights) => {
            let total = simd::sum(weights);
            values[0] + sum_pairs(values, weights, |x, weight| (x - values[0]) * (weight / total))
        }
        None => values[0] + sum_pairs(values, values, |x, _| x - values[0]) / values.len() as f64,
    };
    let eta = problem.loss.link().apply(mean(&problem.y));
    // With one class or no count the optimum is at infinity, and e^−700 is as good as 0.
    let eta = if eta.is_infinite() { 700_f64.copysign(eta) } else { eta };
    eta - problem.offset.as_deref().map_or(0.0, mean)
}

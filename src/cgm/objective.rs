//! The loss over the rows, as a function of their predictions.

use super::Problem;
use super::bounds::Penalty;
use crate::loss::Link;
use crate::parallel;
use crate::robust::weighted_median;
use crate::simd::{self, sum_pairs, vectorized};

/// Rows per task, whatever the threads, so that sums do not depend on them.
const CHUNK: usize = 1 << 15;
/// Rows per pass, few enough to stay in the fastest cache between the steps of one.
const BLOCK: usize = 512;
/// Residuals that sum to less are about to underflow.
const UNDERFLOW: f64 = 1e-290;
/// Enough bisections to cross the whole range of `f64`.
const MAX_INTERCEPT_STEPS: usize = 2200;

/// Predictions, and the weighted loss and its derivatives there.
#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    pub eta: Vec<f64>,
    pub residuals: Vec<f64>,
    pub loss: f64,
    residual_sum: f64,
    residual_size: f64,
    curvature_sum: f64,
    largest_eta: f64,
    /// The rounding error of a typical prediction. Saturated rows, whose η can be anything, do not
    /// count.
    eta_noise: f64,
}

/// What is minimised.
#[derive(Clone, Copy)]
pub(super) struct Objective<'a> {
    pub problem: &'a Problem,
    pub penalty: Option<&'a Penalty>,
}

/// The fit that a step started from, and the curvature that it assumed.
pub(super) type Start<'a> = (&'a Fit, &'a [f64]);

/// How a step changed the fit.
pub(super) struct Change {
    /// The fall in loss, which is NaN or negative for a failed step.
    pub decrease: f64,
    /// The largest change of a prediction.
    pub length: f64,
    /// The squared error of the assumed curvature along the step, relative to the step.
    pub mismatch: f64,
    /// The two terms of the quadratic model along the step.
    pub slope: f64,
    pub bend: f64,
}

/// Sums and maxima over some rows.
#[derive(Clone, Copy, Default)]
struct Totals {
    /// Of ℓ, r, |r|, h and h·|η|.
    sums: [f64; 5],
    /// Of the old r times the step, the new r times the step, the assumed h times the step
    /// squared, and the squared error of the predicted r over that h.
    step_sums: [f64; 4],
    /// Of |η| and of the step.
    largest: [f64; 2],
}

impl Totals {
    fn add(mut self, other: Self) -> Self {
        simd::axpy(1.0, &other.sums, &mut self.sums);
        simd::axpy(1.0, &other.step_sums, &mut self.step_sums);
        self.largest = [0, 1].map(|index| self.largest[index].max(other.largest[index]));
        self
    }
}

impl Objective<'_> {
    /// Writes the values, derivatives and curvatures of the rows from `start` on.
    fn evaluate(&self, start: usize, eta: &[f64], [values, residuals, curvature]: [&mut [f64]; 3]) {
        let rows = start..start + eta.len();
        self.problem.loss.evaluate(
            eta,
            &self.problem.y[rows.clone()],
            values,
            residuals,
            curvature,
        );
        if let Some(weights) = &self.problem.weights {
            for column in [&mut *values, &mut *residuals, &mut *curvature] {
                column.iter_mut().zip(&weights[rows.clone()]).for_each(|(x, weight)| *x *= weight);
            }
        }
        if let Some(penalty) = self.penalty {
            penalty.add_to(start, eta, [values, residuals, curvature]);
        }
    }

    /// Writes each row's curvature at `eta`.
    pub(super) fn curvature(&self, eta: &[f64], curvature: &mut [f64]) {
        let mut unused = [[0.0; BLOCK]; 2];
        for (block, (eta, curvature)) in
            eta.chunks(BLOCK).zip(curvature.chunks_mut(BLOCK)).enumerate()
        {
            let [values, residuals] = unused.each_mut().map(|buffer| &mut buffer[..eta.len()]);
            self.evaluate(block * BLOCK, eta, [values, residuals, curvature]);
        }
    }

    /// Writes the residuals of the rows from `first` on.
    fn measure(
        &self,
        first: usize,
        eta: &[f64],
        residuals: &mut [f64],
        from: Option<Start>,
    ) -> Totals {
        let (mut totals, mut buffers) = (Totals::default(), [[0.0; BLOCK]; 2]);
        for (block, (eta, new)) in eta.chunks(BLOCK).zip(residuals.chunks_mut(BLOCK)).enumerate() {
            let rows = first + block * BLOCK..first + block * BLOCK + eta.len();
            let [values, curvature] = buffers.each_mut().map(|buffer| &mut buffer[..eta.len()]);
            self.evaluate(rows.start, eta, [values, new, curvature]);
            totals = totals.add(vectorized(
                #[inline(always)]
                || {
                    let size = sum_pairs(new, new, |residual, _| residual.abs());
                    let level = sum_pairs(curvature, eta, |h, eta| h * eta.abs());
                    let sums =
                        [simd::sum(values), simd::sum(new), size, simd::sum(curvature), level];
                    let largest = [simd::max_pairs(eta, eta, |eta, _| eta.abs()), 0.0];
                    let mut totals = Totals { sums, largest, ..Totals::default() };
                    if let Some((fit, assumed)) = from {
                        let (old, assumed) = (&fit.residuals[rows.clone()], &assumed[rows.clone()]);
                        let (steps, errors, old_eta) = (values, curvature, &fit.eta[rows]);
                        for row in 0..steps.len() {
                            steps[row] = eta[row] - old_eta[row];
                            errors[row] = new[row] - old[row] - assumed[row] * steps[row];
                        }
                        totals.step_sums = [
                            simd::dot(old, steps),
                            simd::dot(new, steps),
                            sum_pairs(steps, assumed, |step, h| step * step * h),
                            sum_pairs(errors, assumed, |error, h| error * error / h),
                        ];
                        totals.largest[1] = simd::max_pairs(steps, steps, |step, _| step.abs());
                    }
                    totals
                },
            ));
        }
        totals
    }
}

impl Fit {
    pub(super) fn new(n_rows: usize) -> Self {
        Self { eta: vec![0.0; n_rows], residuals: vec![0.0; n_rows], ..Self::default() }
    }

    /// Has `update` change the predictions from a given row on, and computes everything else.
    fn update(
        &mut self,
        objective: Objective,
        update: impl Fn(usize, &mut [f64]) + Sync,
        from: Option<Start>,
    ) -> Totals {
        let chunks = self.eta.chunks_mut(CHUNK).zip(self.residuals.chunks_mut(CHUNK)).enumerate();
        let parts = parallel::map(chunks, |(chunk, (eta, residuals))| {
            update(chunk * CHUNK, eta);
            objective.measure(chunk * CHUNK, eta, residuals, from)
        });
        let totals = parts.into_iter().fold(Totals::default(), Totals::add);
        [self.loss, self.residual_sum, self.residual_size, self.curvature_sum, _] = totals.sums;
        self.largest_eta = totals.largest[0];
        let mean_eta = totals.sums[4] / self.curvature_sum;
        // Rounding e^η is like rounding an η of 1.
        let least = if objective.problem.loss.link() == Link::Identity { 0.0 } else { 1.0 };
        self.eta_noise = 4.0 * f64::EPSILON * self.largest_eta.min(4.0 * mean_eta).max(least);
        totals
    }

    /// Becomes the fit of the offset plus what `predict` adds, and says how it differs from the
    /// fit that the step came `from`.
    pub(super) fn set(
        &mut self,
        objective: Objective,
        predict: impl Fn(usize, &mut [f64]) + Sync,
        from: Option<Start>,
    ) -> Change {
        let update = |start: usize, eta: &mut [f64]| {
            match &objective.problem.offset {
                Some(offset) => eta.copy_from_slice(&offset[start..start + eta.len()]),
                None => eta.fill(0.0),
            }
            predict(start, eta);
        };
        let Totals { step_sums: [slope, end_slope, bend, errors], largest, .. } =
            self.update(objective, update, from);
        let old_loss = from.map_or(self.loss, |(fit, _)| fit.loss);
        // By convexity the fall lies between the slopes at the two ends. Where it does not, the
        // losses are too close to subtract, and the trapezoid rule is nearly exact.
        let (fall, slopes) = (old_loss - self.loss, -end_slope..=-slope);
        let is_clear = slopes.contains(&fall) && fall.abs() > 64.0 * f64::EPSILON * old_loss;
        let is_clear = is_clear || fall.abs() > 1e-6 * old_loss;
        let decrease = if is_clear { fall } else { -slope.midpoint(end_slope) };
        let decrease = if self.is_finite() { decrease } else { f64::NAN };
        Change { decrease, length: largest[1], mismatch: errors / bend, slope, bend: 0.5 * bend }
    }

    pub(super) fn is_finite(&self) -> bool {
        (self.loss + self.residual_size + self.curvature_sum + self.largest_eta).is_finite()
    }

    /// Moves the intercept to its optimum, without which the gap is no bound, and returns the
    /// shift. This is Newton's method inside a bracket, until the residuals sum to the share
    /// `imbalance` of their absolute values.
    pub(super) fn balance(&mut self, objective: Objective, imbalance: f64) -> f64 {
        let (mut shift, mut bracket) = (0.0_f64, [f64::NEG_INFINITY, f64::INFINITY]);
        let mut previous = f64::INFINITY;
        for _ in 0..MAX_INTERCEPT_STEPS {
            let is_balanced = self.residual_sum.abs() <= imbalance * self.residual_size;
            if self.is_finite() && (is_balanced || self.residual_size < UNDERFLOW) {
                break;
            }
            bracket[usize::from(self.residual_sum > 0.0)] = shift;
            // A step much longer than the predictions would wipe out their differences.
            let reach = 1.0 + 4.0 * self.largest_eta;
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
            self.update(objective, |_, eta| eta.iter_mut().for_each(|eta| *eta += step), None);
        }
        shift
    }

    /// How far a prediction typically is from where its row wants it.
    pub(super) fn typical_step(&self) -> f64 {
        self.residual_size / self.curvature_sum
    }

    /// The loss that such steps would save. Unlike the loss, one wild row cannot swamp it.
    pub(super) fn typical_gain(&self) -> f64 {
        (self.typical_step() * self.residual_size).min(self.loss)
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
    if problem.loss.link() == Link::Identity && !problem.loss.is_quadratic() {
        // One wild target can drag the mean so far that no digit survives the way back.
        let at = |values: &Option<Vec<f64>>, row: usize| values.as_ref().map(|values| values[row]);
        let pairs = problem.y.iter().enumerate().map(|(row, y)| {
            (y - at(&problem.offset, row).unwrap_or(0.0), at(&problem.weights, row).unwrap_or(1.0))
        });
        return weighted_median(pairs).unwrap_or(0.0);
    }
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

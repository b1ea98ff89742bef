//! A quadratic loss on tall data, reduced to a Gram matrix in one pass over the rows.

use super::design::Column;
use super::gram::Gram;
use super::objective::Objective;
use crate::loss::Loss;
use crate::prox::smooth::quadratic_scaling_gap;
use crate::simd;

/// How far, in standard deviations, a guessed mean may be off before too many digits cancel.
const MAX_OFF_CENTRE: f64 = 2.0;

/// The weighted products of the standardised columns and, last, the loss's derivative.
pub(super) struct Correlations {
    gram: Gram,
    /// What turns each column, as it was multiplied, into the standardised one.
    corrections: Vec<(f64, f64)>,
    value: f64,
    curvature: f64,
}

impl Correlations {
    /// Standardises all `columns` but the first, which is the intercept's, and fails as
    /// [`Column::standardize_all`] does. There is no result if the rows differ in curvature.
    pub(super) fn standardize(
        columns: &mut [Column],
        loss: &dyn Loss,
        eta: &[f64],
        y: &[f64],
        weights: &[f64],
    ) -> Result<Option<Self>, usize> {
        let Some((value, derivative, curvature)) = evaluate(loss, eta, y, weights) else {
            return Column::standardize_all(&mut columns[1..], weights).map(|()| None);
        };
        let derivative = Column::new(derivative.into());
        let mut roots = weights.to_vec();
        simd::vectorized(
            #[inline(always)]
            || roots.iter_mut().for_each(|root| *root = root.sqrt()),
        );
        let multiply = |columns: &[Column]| {
            let all = [columns, std::slice::from_ref(&derivative)].concat();
            let mut gram = Gram::default();
            gram.extend(&all, &Vec::from_iter(0..all.len()), &roots);
            let moments = |j: usize| {
                let mean = gram.row(j)[0];
                (mean, (gram.row(j)[j] - mean * mean).sqrt())
            };
            let corrections =
                [(0.0, 1.0)].into_iter().chain((1..columns.len()).map(moments)).collect();
            Self { gram, corrections, value, curvature }
        };
        // The Gram matrix holds the means and deviations too. Guessing them, and correcting the
        // guesses from it, saves reading the rows twice.
        for (feature, column) in columns[1..].iter_mut().enumerate() {
            if !column.guess_standard() && !column.standardize(weights) {
                return Err(feature);
            }
        }
        let mut correlations = multiply(columns);
        let is_close = |&(mean, deviation): &(f64, f64)| {
            deviation.is_finite() && mean.abs() <= MAX_OFF_CENTRE * deviation
        };
        if !correlations.corrections.iter().all(is_close) {
            Column::standardize_all(&mut columns[1..], weights)?;
            correlations = multiply(columns);
        }
        for (column, &(mean, deviation)) in
            columns.iter_mut().zip(&correlations.corrections).skip(1)
        {
            column.correct(mean, deviation);
        }
        Ok(Some(correlations))
    }

    /// The product of standardised column `i` with column `j` as it was multiplied.
    fn half_corrected(&self, i: usize, j: usize) -> f64 {
        let (mean, deviation) = self.corrections[i];
        if deviation > 0.0 {
            (self.gram.row(j)[i] - mean * self.gram.row(j)[0]) / deviation
        } else {
            0.0
        }
    }

    fn between(&self, i: usize, j: usize) -> f64 {
        let (i, j) = (i.min(j), i.max(j));
        match self.corrections[j].1 {
            // A centred column is orthogonal to the intercept's, and so to the other's mean.
            _ if i == 0 => f64::from(j == 0),
            deviation if deviation > 0.0 => self.half_corrected(i, j) / deviation,
            _ => 0.0,
        }
    }
}

/// The mean loss, each row's derivative, and the curvature if all rows share it.
fn evaluate(
    loss: &dyn Loss,
    eta: &[f64],
    y: &[f64],
    weights: &[f64],
) -> Option<(f64, Vec<f64>, f64)> {
    const CHUNK: usize = 1024;
    let (mut mean, mut derivative, shared) =
        (0.0, vec![0.0; y.len()], loss.curvature(eta[0], y[0]));
    let (mut value, mut curvature) = ([0.0; CHUNK], [0.0; CHUNK]);
    for (start, derivative) in (0..).step_by(CHUNK).zip(derivative.chunks_mut(CHUNK)) {
        let rows = || start..start + derivative.len();
        let (eta, y, weights) = (&eta[rows()], &y[rows()], &weights[rows()]);
        let (value, curvature) = (&mut value[..y.len()], &mut curvature[..y.len()]);
        loss.evaluate(eta, y, value, derivative, curvature);
        mean += simd::dot(value, weights);
        if curvature.iter().any(|&curvature| curvature != shared) {
            return None;
        }
    }
    Some((mean, derivative, shared))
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
    /// Variable j has `columns[j]`, which is a multiple of column `sources[j]` of `correlations`.
    pub(super) fn new(correlations: &Correlations, sources: &[usize], columns: &[Column]) -> Self {
        let Correlations { value, curvature, .. } = *correlations;
        let (spread, derivative) = (|j: usize| columns[j].spread(), correlations.gram.len() - 1);
        let entry = |i, j| {
            curvature * (spread(i) * spread(j)) * correlations.between(sources[i], sources[j])
        };
        let slope = |j| -spread(j) * correlations.half_corrected(sources[j], derivative);
        Self {
            gram: Gram::from_fn(sources.len(), entry),
            slopes: (0..sources.len()).map(slope).collect(),
            value,
            rounding: 16.0 * f64::EPSILON * value,
            product: vec![0.0; sources.len()],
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

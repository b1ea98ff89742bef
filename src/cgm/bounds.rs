//! Bounds on the values of a univariate function, by the method of multipliers.
//!
//! Knots are on data values, so the function is bounded everywhere once it is at the rows. Each
//! row gets a quadratic penalty beyond its bounds, shifted by its multipliers, and the solver
//! loop minimises that. What little of the bounds is still broken, a last shrinking takes back.

use super::newton::Newton;
use super::{Feature, Problem};
use crate::{Error, Result, simd};

/// The penalty's curvature over the loss's. Each update of the multipliers gains about this much.
const STIFFNESS: f64 = 1e4;

pub(super) fn validate([lower, upper]: [f64; 2], features: &[Feature]) -> Result<()> {
    if !(lower < upper) {
        let (name, expected) = ("upper bound", "above the lower bound");
        let value = if lower.is_nan() { lower } else { upper };
        return Err(Error::InvalidParameter { name, expected, value });
    }
    let what = match features {
        [_, _, ..] => "bounding a model of several features",
        [feature] if feature.data.basis().is_smooth() => "bounding a spline of degree 2 or 3",
        [feature] if feature.data.basis().order() < feature.data.basis().degree => {
            "bounding a spline whose tails are not flat"
        }
        _ => return Ok(()),
    };
    Err(Error::Unsupported { what: what.into() })
}

/// Σ ½·stiffness·(distance beyond a shifted bound)².
#[derive(Clone, Debug)]
pub(super) struct Penalty {
    bounds: [f64; 2],
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    offset: f64,
    stiffness: f64,
    /// The multiplier over the stiffness: positive at the upper bound, negative at the lower.
    shift: f64,
}

impl Penalty {
    pub(super) fn new(bounds: [f64; 2], problem: &Problem, curvature_sum: f64) -> Self {
        let (n_rows, weights) = (problem.y.len(), problem.weights.as_deref());
        let mean = curvature_sum.max(1e-30) / weights.map_or(n_rows as f64, simd::sum);
        let row = |row: usize| Row {
            offset: problem.offset.as_ref().map_or(0.0, |offset| offset[row]),
            stiffness: STIFFNESS * mean * weights.map_or(1.0, |weights| weights[row]),
            shift: 0.0,
        };
        Self { bounds, rows: (0..n_rows).map(row).collect() }
    }

    fn overshoot(&self, row: &Row, eta: f64) -> f64 {
        let shifted = eta - row.offset + row.shift;
        shifted - shifted.clamp(self.bounds[0], self.bounds[1])
    }

    /// Adds to the values, derivatives and curvatures of the rows from `start` on.
    pub(super) fn add_to(&self, start: usize, eta: &[f64], sums: [&mut [f64]; 3]) {
        let [values, residuals, curvature] = sums;
        for (index, (row, &eta)) in self.rows[start..].iter().zip(eta).enumerate() {
            let overshoot = self.overshoot(row, eta);
            if overshoot != 0.0 {
                values[index] += 0.5 * row.stiffness * overshoot * overshoot;
                residuals[index] += row.stiffness * overshoot;
                curvature[index] += row.stiffness;
            }
        }
    }

    /// Moves the multipliers to their estimates at `eta`. Returns the Lagrangian with these
    /// less the penalised loss, so that a bound on the one becomes a bound on the other.
    pub(super) fn update(&mut self, eta: &[f64]) -> f64 {
        let mut difference = 0.0;
        for (index, &eta) in eta.iter().enumerate() {
            let (row, overshoot) = (self.rows[index], self.overshoot(&self.rows[index], eta));
            difference += row.stiffness * overshoot * (0.5 * overshoot - row.shift);
            self.rows[index].shift = overshoot;
        }
        difference
    }

    /// The factor and the constant of an affine map that brings the values within the bounds.
    fn contraction(&self, eta: &[f64]) -> (f64, f64) {
        let values = || eta.iter().zip(&self.rows).map(|(eta, row)| eta - row.offset);
        let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
        let [lower, upper] = self.bounds;
        // Room for the rounding errors of evaluating the spline later.
        let room = if high > low { 16.0 * f64::EPSILON * low.abs().max(high.abs()) } else { 0.0 };
        let room = room.min(0.25 * (upper - lower));
        let [new_low, new_high] = [low, high].map(|x| x.clamp(lower + room, upper - room));
        let factor = if high > low { (new_high - new_low) / (high - low) } else { 0.0 };
        (factor, new_low - factor * low)
    }
}

impl Newton {
    /// Brings the model within the bounds, and returns its loss without the penalty.
    pub(super) fn enforce_bounds(&mut self) -> f64 {
        let Some(penalty) = &self.penalty else { return self.fit.loss };
        let (factor, constant) = penalty.contraction(&self.fit.eta);
        let intercept = constant + factor * *self.active.intercept_mut();
        self.active.shrink_to(factor * self.active.spent(), &self.fit.residuals);
        *self.active.intercept_mut() = intercept;
        self.plain_loss()
    }
}

//! Constraints, whose prox is a projection.

use super::{Dual, Operator, SLACK, l1_norm, max_norm, norm, soft_threshold};
use crate::error::{check_length, check_non_negative};
use crate::{Error, Result};

fn indicator(inside: bool) -> f64 {
    if inside { 0.0 } else { f64::INFINITY }
}

/// The constraint ‖w‖ ≤ radius, in the ℓ₁, ℓ₂ or ℓ∞ norm.
///
/// ```
/// use saturating_splines::prox::{Ball, Operator};
///
/// let mut point = [3.0, -2.0, 0.5];
/// Ball::l1(3.0).prox(1.0, &mut point);
/// assert_eq!(point, [2.0, -1.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Ball {
    norm: Norm,
    radius: f64,
}

#[derive(Clone, Copy, Debug)]
enum Norm {
    L1,
    L2,
    Max,
}

impl Norm {
    fn of(self, point: &[f64]) -> f64 {
        match self {
            Self::L1 => l1_norm(point),
            Self::L2 => norm(point),
            Self::Max => max_norm(point),
        }
    }

    fn dual(self) -> Self {
        match self {
            Self::L1 => Self::Max,
            Self::L2 => Self::L2,
            Self::Max => Self::L1,
        }
    }
}

impl Ball {
    /// Σ |w_j| ≤ `radius`.
    pub fn l1(radius: f64) -> Self {
        Self { norm: Norm::L1, radius }
    }

    /// √(Σ w_j²) ≤ `radius`.
    pub fn l2(radius: f64) -> Self {
        Self { norm: Norm::L2, radius }
    }

    /// max |w_j| ≤ `radius`.
    pub fn linf(radius: f64) -> Self {
        Self { norm: Norm::Max, radius }
    }

    /// The soft threshold that brings an outside point to the ℓ₁ sphere, by Michelot's iteration:
    /// it rises until the set of coordinates above it stops shrinking.
    fn l1_threshold(&self, point: &[f64]) -> f64 {
        let mut threshold = 0.0;
        loop {
            let above = point.iter().map(|w| w.abs()).filter(|&size| size > threshold);
            let (count, sum) = above.fold((0.0, 0.0), |(n, sum), size| (n + 1.0, sum + size));
            let next = (sum - self.radius) / count;
            if next > threshold { threshold = next } else { return threshold }
        }
    }
}

impl Operator for Ball {
    fn value(&self, point: &[f64]) -> f64 {
        indicator(self.norm.of(point) <= self.radius * (1.0 + SLACK))
    }

    fn prox(&self, _step: f64, point: &mut [f64]) {
        match self.norm {
            Norm::L1 => {
                let threshold = self.l1_threshold(point);
                point.iter_mut().for_each(|w| *w = soft_threshold(*w, threshold));
            }
            Norm::L2 => {}
            Norm::Max => point.iter_mut().for_each(|w| *w = w.max(-self.radius).min(self.radius)),
        }
        // For ℓ₂ this is the projection. For ℓ₁ it removes what cancellation left over.
        let size = self.norm.of(point);
        if size > self.radius {
            point.iter_mut().for_each(|w| *w *= self.radius / size);
        }
    }

    fn validate(&self, _dimension: usize) -> Result<()> {
        check_non_negative("radius", self.radius)
    }

    fn dual(&self, slope: &[f64], _memory: &[f64]) -> Option<Dual> {
        Dual::unscaled(self.radius * self.norm.dual().of(slope))
    }
}

/// The box lower_j ≤ w_j ≤ upper_j. An infinite bound leaves its side open.
///
/// ```
/// use saturating_splines::prox::{Bounds, Operator};
///
/// let mut point = [-1.0, 7.0];
/// Bounds::new([0.0; 2], [f64::INFINITY; 2]).prox(1.0, &mut point);
/// assert_eq!(point, [0.0, 7.0]);
/// ```
#[derive(Clone, Debug)]
pub struct Bounds {
    lower: Vec<f64>,
    upper: Vec<f64>,
}

impl Bounds {
    /// The box with one pair of bounds for each coordinate.
    pub fn new(lower: impl Into<Vec<f64>>, upper: impl Into<Vec<f64>>) -> Self {
        Self { lower: lower.into(), upper: upper.into() }
    }

    fn sides(&self) -> impl Iterator<Item = (f64, f64)> {
        self.lower.iter().copied().zip(self.upper.iter().copied())
    }
}

impl Operator for Bounds {
    fn value(&self, point: &[f64]) -> f64 {
        indicator(self.sides().zip(point).all(|((lower, upper), w)| (lower..=upper).contains(w)))
    }

    fn prox(&self, _step: f64, point: &mut [f64]) {
        self.sides().zip(point).for_each(|((lower, upper), w)| *w = w.max(lower).min(upper));
    }

    fn validate(&self, dimension: usize) -> Result<()> {
        check_length("the list of lower bounds", dimension, self.lower.len())?;
        check_length("the list of upper bounds", dimension, self.upper.len())?;
        let holds_a_number =
            |(lower, upper): (f64, f64)| lower <= upper && lower <= f64::MAX && upper >= f64::MIN;
        match self.sides().position(|sides| !holds_a_number(sides)) {
            None => Ok(()),
            Some(row) => Err(Error::InvalidValue {
                what: "a lower bound".to_owned(),
                row,
                expected: "at most its upper bound, with a finite number between them",
                value: self.lower[row],
            }),
        }
    }

    fn dual(&self, slope: &[f64], _memory: &[f64]) -> Option<Dual> {
        let terms = self.sides().zip(slope).filter(|(_, v)| **v != 0.0);
        Dual::unscaled(terms.map(|((lower, upper), v)| (v * lower).max(v * upper)).sum())
    }
}

//! The non-smooth part of an objective, known through its proximal operator.

mod elastic_net;
mod group_lasso;
mod latent;
mod sets;
mod splitting;

pub use elastic_net::ElasticNet;
pub(super) use elastic_net::check_l1_ratio;
pub use group_lasso::GroupLasso;
pub use latent::LatentGroupLasso;
pub use sets::{Ball, Bounds};

use crate::{Result, simd};

/// How far outside a set, relative to its size, rounding may leave a projected point.
const SLACK: f64 = 1e-9;

/// A closed convex function R with a proximal operator. A constraint is the function that is
/// 0 on its set and infinite elsewhere.
///
/// The solver calls [`validate`](Self::validate) first. The other methods may panic on a point
/// whose length it would refuse.
///
/// ```
/// use saturating_splines::prox::Operator;
///
/// /// Σ w over w ≥ 0.
/// struct PositiveLasso;
///
/// impl Operator for PositiveLasso {
///     fn value(&self, point: &[f64]) -> f64 {
///         point.iter().map(|&w| if w >= 0.0 { w } else { f64::INFINITY }).sum()
///     }
///     fn prox(&self, step: f64, point: &mut [f64]) {
///         point.iter_mut().for_each(|w| *w = (*w - step).max(0.0));
///     }
/// }
///
/// let mut point = [3.0, -2.0];
/// PositiveLasso.prox(1.0, &mut point);
/// assert_eq!(point, [2.0, 0.0]);
/// ```
pub trait Operator {
    /// R(`point`).
    fn value(&self, point: &[f64]) -> f64;

    /// Replaces u = `point` by the w that minimises R(w) + ‖w − u‖²/(2·`step`), for `step` > 0.
    fn prox(&self, step: f64, point: &mut [f64]);

    /// Checks the operator's settings, and that it fits points of this length.
    ///
    /// # Errors
    /// An error that names the setting at fault.
    fn validate(&self, _dimension: usize) -> Result<()> {
        Ok(())
    }

    /// The call that the solver makes: [`prox`](Self::prox), returning R at the result or an
    /// upper bound on it.
    ///
    /// An iterative operator may stop once an iteration moves the point by less than `accuracy`,
    /// which the solver shrinks as it converges. `memory` starts empty and is the operator's own,
    /// to resume from on the next call.
    fn prox_within(
        &self,
        step: f64,
        point: &mut [f64],
        _accuracy: f64,
        _memory: &mut Vec<f64>,
    ) -> f64 {
        self.prox(step, point);
        self.value(point)
    }

    /// A multiple of `slope` at which the conjugate R* is finite, if a positive one is known.
    /// With it the solver can stop on a duality gap.
    ///
    /// `memory` is empty or as [`prox_within`](Self::prox_within) left it.
    fn dual(&self, _slope: &[f64], _memory: &[f64]) -> Option<Dual> {
        None
    }
}

/// A feasible dual point, as a multiple of the slope given to [`Operator::dual`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dual {
    /// The multiple, in (0, 1]. For a norm, the best is 1 / max(1, the slope's dual norm).
    pub scale: f64,
    /// R*(`scale` × slope), or an upper bound on it. For a norm it is 0.
    pub conjugate: f64,
}

impl Dual {
    /// For a norm, given an upper bound on the slope's dual norm.
    fn of_norm(dual_norm: f64) -> Option<Self> {
        dual_norm.is_finite().then(|| Self { scale: 1.0 / dual_norm.max(1.0), conjugate: 0.0 })
    }

    fn unscaled(conjugate: f64) -> Option<Self> {
        conjugate.is_finite().then_some(Self { scale: 1.0, conjugate })
    }

    /// R's share of the duality gap at a `point` where R is `value`: the slack in Fenchel's
    /// inequality.
    pub(super) fn gap(self, value: f64, slope: &[f64], point: &[f64]) -> f64 {
        let gap = value + self.conjugate - self.scale * simd::dot(slope, point);
        // Unlike `max`, this keeps a NaN.
        if gap < 0.0 { 0.0 } else { gap }
    }
}

/// The convex conjugate R* of an operator, by Moreau's decomposition:
/// prox of γR* at u = u − γ · (prox of R/γ at u/γ).
///
/// Its [`value`](Operator::value) comes from R's [`dual`](Operator::dual), and is infinite where
/// that gives none. The solver does not depend on it.
///
/// ```
/// use saturating_splines::prox::{Ball, Conjugate, Operator};
///
/// let max_norm = Conjugate(Ball::l1(1.0));
/// let mut point = [3.0, -1.0];
/// max_norm.prox(1.0, &mut point);
/// assert_eq!((point, max_norm.value(&point)), ([2.0, -1.0], 2.0));
/// ```
#[derive(Clone, Debug)]
pub struct Conjugate<R>(pub R);

impl<R: Operator> Operator for Conjugate<R> {
    fn value(&self, point: &[f64]) -> f64 {
        let feasible = self.0.dual(point, &[]).filter(|dual| dual.scale >= 1.0 - SLACK);
        feasible.map_or(f64::INFINITY, |dual| dual.conjugate)
    }

    fn prox(&self, step: f64, point: &mut [f64]) {
        self.prox_within(step, point, 0.0, &mut Vec::new());
    }

    fn validate(&self, dimension: usize) -> Result<()> {
        self.0.validate(dimension)
    }

    fn prox_within(&self, step: f64, point: &mut [f64], _: f64, primal: &mut Vec<f64>) -> f64 {
        primal.clear();
        primal.extend(point.iter().map(|u| u / step));
        let value = self.0.prox_within(1.0 / step, primal, 0.0, &mut Vec::new());
        for (u, w) in point.iter_mut().zip(primal.iter()) {
            // In this form a coordinate that R leaves alone comes out as an exact zero.
            *u = step * (*u / step - w);
        }
        // The two parts meet Fenchel's inequality with equality.
        simd::dot(point, primal) - value
    }

    fn dual(&self, slope: &[f64], _memory: &[f64]) -> Option<Dual> {
        Dual::unscaled(self.0.value(slope))
    }
}

/// Moves `value` towards zero by `threshold`, and no further.
#[inline(always)]
pub(super) fn soft_threshold(value: f64, threshold: f64) -> f64 {
    value - value.max(-threshold).min(threshold)
}

/// The factor that shortens a vector of this `norm` by `threshold`, and no further than zero.
#[inline(always)]
pub(super) fn shrinkage(norm: f64, threshold: f64) -> f64 {
    if norm > threshold { 1.0 - threshold / norm } else { 0.0 }
}

pub(super) fn norm(values: &[f64]) -> f64 {
    simd::dot(values, values).sqrt()
}

pub(super) fn max_norm(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

fn l1_norm(values: &[f64]) -> f64 {
    simd::sum_pairs(values, values, |value, _| value.abs())
}

/// `size / limit`, where nothing fits within any limit, even one of zero.
pub(super) fn load(size: f64, limit: f64) -> f64 {
    if size == 0.0 { 0.0 } else { size / limit }
}

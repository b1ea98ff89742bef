//! The sum of the groups' norms.

use super::elastic_net::check_l1_ratio;
use super::splitting::Split;
use super::{Dual, Operator, l1_norm, load, max_norm, soft_threshold};
use crate::Result;
use crate::error::check_non_negative;
use crate::prox::Groups;

/// λ (a‖w‖₁ + (1 − a) Σ_g ω_g ‖w_g‖₂), whose zeros are a union of groups.
///
/// With a = 0, the default, it is the group lasso; with a > 0, the sparse group lasso. The groups
/// may overlap. If they are disjoint or nested as a tree, the prox is exact in one pass from the
/// leaves to the root. Otherwise it is iterative.
///
/// ```
/// use saturating_splines::prox::{GroupLasso, Groups, Operator};
///
/// let groups = Groups::new(4, [[0, 1], [2, 3]])?.weights([2.5, 2.5])?;
/// let mut point = [3.0, 4.0, 1.0, -1.0];
/// GroupLasso::new(1.0, groups).prox(1.0, &mut point);
/// assert_eq!(point, [1.5, 2.0, 0.0, 0.0]);
/// # Ok::<(), saturating_splines::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupLasso {
    lambda: f64,
    l1_ratio: f64,
    groups: Groups,
}

impl GroupLasso {
    /// The penalty with λ ≥ 0.
    pub fn new(lambda: f64, groups: Groups) -> Self {
        Self { lambda, l1_ratio: 0.0, groups }
    }

    /// The share a in [0, 1] of the ℓ₁ norm, which makes zeros inside the groups that are kept.
    #[must_use]
    pub fn l1_ratio(mut self, l1_ratio: f64) -> Self {
        self.l1_ratio = l1_ratio;
        self
    }

    /// The multipliers of the ℓ₁ norm and of the sum of norms.
    fn strengths(&self) -> (f64, f64) {
        (self.lambda * self.l1_ratio, self.lambda * (1.0 - self.l1_ratio))
    }

    /// Removes the ℓ₁ term's share from `point`, which may be done first for any groups. Returns
    /// the split of what remains, and the fraction of an offer that fits in a group's ball.
    fn split<'a>(
        &'a self,
        step: f64,
        point: &'a mut [f64],
        parts: &'a mut Vec<f64>,
    ) -> (Split<'a>, impl Fn(f64, f64) -> f64) {
        let (l1, strength) = self.strengths();
        point.iter_mut().for_each(|w| *w = soft_threshold(*w, step * l1));
        if self.groups.is_nested() {
            // The single pass is exact only from zero.
            parts.clear();
        }
        parts.iter_mut().for_each(|part| *part *= step);
        let project = move |size: f64, weight: f64| {
            let radius = step * strength * weight;
            if size > radius { radius / size } else { 1.0 }
        };
        (Split::new(&self.groups, parts, point), project)
    }

    /// The iteration reaches a zero group only in the limit, so clear those within `dust` of it.
    fn clear_dust(&self, point: &mut [f64], dust: f64) {
        for (members, weight) in self.groups.iter() {
            if weight * self.strengths().1 > 0.0 && members.iter().all(|&j| point[j].abs() <= dust)
            {
                members.iter().for_each(|&j| point[j] = 0.0);
            }
        }
    }
}

impl Operator for GroupLasso {
    fn value(&self, point: &[f64]) -> f64 {
        let (l1, strength) = self.strengths();
        let norms: f64 = self.groups.norms(point).map(|(norm, weight)| weight * norm).sum();
        l1 * l1_norm(point) + strength * norms
    }

    fn prox(&self, step: f64, point: &mut [f64]) {
        self.prox_within(step, point, 0.0, &mut Vec::new());
    }

    fn validate(&self, dimension: usize) -> Result<()> {
        check_non_negative("lambda", self.lambda)?;
        check_l1_ratio(self.l1_ratio)?;
        self.groups.check_dimension(dimension)
    }

    /// `memory` holds each group's share of the subgradient, which does not depend on the step.
    fn prox_within(
        &self,
        step: f64,
        point: &mut [f64],
        accuracy: f64,
        memory: &mut Vec<f64>,
    ) -> f64 {
        let (mut split, project) = self.split(step, point, memory);
        if self.groups.is_nested() {
            split.sweep(project);
        } else {
            let limit = split.converge(accuracy, project);
            self.clear_dust(point, 10.0 * limit);
        }
        memory.iter_mut().for_each(|part| *part /= step);
        self.value(point)
    }

    /// The dual norm has no closed form. The parts of a split have dual norm at most 1, so by
    /// the triangle inequality any bound for the rest gives one for the whole.
    fn dual(&self, slope: &[f64], memory: &[f64]) -> Option<Dual> {
        let (mut rest, mut parts) = (slope.to_vec(), memory.to_vec());
        let (mut split, project) = self.split(1.0, &mut rest, &mut parts);
        if self.groups.is_nested() || !memory.is_empty() {
            split.sweep(project);
        } else {
            split.converge(0.0, project);
        }
        let (l1, strength) = self.strengths();
        let by_l1 = load(max_norm(&rest), l1);
        let mut by_groups = 0.0_f64;
        for (members, weight) in self.groups.iter().filter(|(_, weight)| *weight > 0.0) {
            let squares: f64 = members.iter().map(|&j| std::mem::take(&mut rest[j]).powi(2)).sum();
            by_groups = by_groups.max(load(squares.sqrt(), strength * weight));
        }
        by_groups = by_groups.max(load(max_norm(&rest), l1));
        Dual::of_norm(1.0 + by_groups.min(by_l1))
    }
}

//! The penalty as a sum over blocks of neighbouring variables.

use std::ops::Range;

use crate::prox::operator::{load, max_norm, norm, shrinkage, soft_threshold};
use crate::prox::smooth::quadratic_scaling_gap;
use crate::prox::{Dual, GroupLasso, Operator};

/// Rounds for a dual norm. Only groups that overlap need more than a few.
const MAX_NORM_ROUNDS: usize = 500;

/// λ (`l1`·‖w‖₁ + `ridge`·‖w‖²/2 + `group`·‖w‖₂) on the variables in `span`. At most one of
/// `ridge` and `group` is positive.
#[derive(Clone, Debug, Default)]
pub(in crate::prox) struct Block {
    pub(in crate::prox) span: Range<usize>,
    pub(in crate::prox) l1: f64,
    pub(in crate::prox) ridge: f64,
    pub(in crate::prox) group: f64,
}

impl Block {
    /// The block's entries of a vector.
    pub(super) fn of<'a>(&self, vector: &'a [f64]) -> &'a [f64] {
        &vector[self.span.clone()]
    }

    pub(super) fn is_active(&self, point: &[f64]) -> bool {
        self.of(point).iter().any(|&w| w != 0.0)
    }

    /// The penalty over λ.
    fn value(&self, w: &[f64]) -> f64 {
        let (sum, squares) = w.iter().fold((0.0, 0.0), |(s, q), w| (s + w.abs(), q + w * w));
        let of_group = if self.group > 0.0 { self.group * squares.sqrt() } else { 0.0 };
        self.l1 * sum + 0.5 * self.ridge * squares + of_group
    }

    /// The prox, where `strength` is the step times λ.
    pub(super) fn prox(&self, strength: f64, w: &mut [f64]) {
        w.iter_mut().for_each(|w| *w = soft_threshold(*w, strength * self.l1));
        let kept = if self.group > 0.0 { shrinkage(norm(w), strength * self.group) } else { 1.0 };
        w.iter_mut().for_each(|w| *w *= kept / (1.0 + strength * self.ridge));
    }

    /// The length of the slope that the ℓ₁ term cannot absorb.
    fn excess(&self, lambda: f64, slope: &[f64]) -> f64 {
        let excess = |&v: &f64| soft_threshold(v, lambda * self.l1);
        match slope {
            [only] => excess(only).abs(),
            _ => slope.iter().map(|v| excess(v).powi(2)).sum::<f64>().sqrt(),
        }
    }

    /// 0 if the block is optimal at zero under this slope. Otherwise a share by which λ could
    /// rise to make it so.
    pub(super) fn violation(&self, lambda: f64, slope: &[f64]) -> f64 {
        let beyond = self.excess(lambda, slope) - lambda * self.group;
        if beyond <= 0.0 {
            return 0.0;
        }
        let by_l1 = load(max_norm(slope) - lambda * self.l1, lambda * self.l1);
        by_l1.min(beyond / (lambda * self.group))
    }
}

/// The penalty at one λ on a vector that starts with `n_free` unpenalised variables.
#[derive(Clone, Copy)]
pub(super) struct Regularizer<'a> {
    pub(super) lambda: f64,
    pub(super) n_free: usize,
    pub(super) blocks: &'a [Block],
    /// Groups that overlap, at λ = 1. If there are any, they are the whole penalty.
    pub(super) coupled: Option<&'a GroupLasso>,
}

impl Regularizer<'_> {
    /// The scale that makes the negative gradient `slope` dual feasible, and the penalty's share
    /// of the gap there. The free variables must be at their optimum.
    pub(super) fn gap(&self, slope: &[f64], point: &[f64], memory: &[f64]) -> (f64, f64) {
        let (penalized, lambda) = (self.n_free.., self.lambda);
        let dual = match self.coupled {
            Some(groups) => {
                let unit: Vec<f64> = slope[penalized.clone()].iter().map(|v| v / lambda).collect();
                groups.dual(&unit, memory).unwrap_or(Dual { scale: 0.0, conjugate: 0.0 })
            }
            None => self.dual_of_blocks(slope),
        };
        (dual.scale, dual.gap(self.value(point), &slope[penalized.clone()], &point[penalized]))
    }

    /// The gap of a quadratic model whose loss is about `loss`.
    pub(super) fn model_gap(&self, loss: f64, slope: &[f64], point: &[f64]) -> f64 {
        let (scale, gap) = self.gap(slope, point, &[]);
        gap + quadratic_scaling_gap(loss, scale)
    }

    fn dual_of_blocks(&self, slope: &[f64]) -> Dual {
        let (mut worst, mut conjugate) = (0.0_f64, 0.0);
        for block in self.blocks {
            if block.ridge > 0.0 {
                let excess = block.excess(self.lambda, block.of(slope));
                conjugate += 0.5 * load(excess * excess, self.lambda * block.ridge);
            } else {
                worst = worst.max(block.violation(self.lambda, block.of(slope)));
            }
        }
        Dual { scale: 1.0 / (1.0 + worst), conjugate }
    }

    /// The least λ at which zero is optimal under `slope`, from above. Ridge terms are ignored.
    pub(super) fn dual_norm(&self, slope: &[f64]) -> f64 {
        let blocks: Vec<Block> =
            self.blocks.iter().map(|block| Block { ridge: 0.0, ..block.clone() }).collect();
        let unit = Regularizer { lambda: 1.0, blocks: &blocks, ..*self };
        let (mut point, mut memory) = (slope.to_vec(), Vec::new());
        point[..self.n_free].fill(0.0);
        let mut size = unit.value(&point);
        let (mut lower, mut upper) = (0.0_f64, if size > 0.0 { f64::INFINITY } else { 0.0 });
        // Any point gives a lower bound, and what the prox leaves at that bound gives a better one.
        for _ in 0..MAX_NORM_ROUNDS {
            if size == 0.0 || upper <= (1.0 + 1e-12) * lower {
                break;
            }
            lower = lower.max(slope.iter().zip(&point).map(|(v, w)| v * (w / size)).sum());
            point[self.n_free..].copy_from_slice(&slope[self.n_free..]);
            size = unit.prox_within(lower, &mut point, 0.0, &mut memory);
            let (scale, _) = Regularizer { lambda: lower, ..unit }.gap(slope, &point, &memory);
            upper = upper.min(lower / scale);
        }
        (1.0 + 8.0 * f64::EPSILON) * upper
    }
}

impl Operator for Regularizer<'_> {
    fn value(&self, point: &[f64]) -> f64 {
        let of_blocks = || self.blocks.iter().map(|block| block.value(block.of(point))).sum();
        self.lambda * self.coupled.map_or_else(of_blocks, |all| all.value(&point[self.n_free..]))
    }

    fn prox(&self, step: f64, point: &mut [f64]) {
        self.prox_within(step, point, 0.0, &mut Vec::new());
    }

    fn prox_within(
        &self,
        step: f64,
        point: &mut [f64],
        accuracy: f64,
        memory: &mut Vec<f64>,
    ) -> f64 {
        let strength = step * self.lambda;
        if let Some(all) = self.coupled {
            return self.lambda
                * all.prox_within(strength, &mut point[self.n_free..], accuracy, memory);
        }
        self.blocks.iter().for_each(|block| block.prox(strength, &mut point[block.span.clone()]));
        self.value(point)
    }
}

//! The variables that the engine optimises over, packed side by side.

use super::blocks::{Block, Regularizer};
use super::objective::Objective;
use crate::prox::{GroupLasso, Operator};

/// The free variables, then whole blocks. Every variable outside it is zero.
pub(super) struct WorkingSet {
    pub(super) n_free: usize,
    pub(super) variables: Vec<usize>,
    /// The blocks held, with spans that count within the set.
    pub(super) blocks: Vec<Block>,
    /// For each of the problem's blocks, whether it is held.
    holds: Vec<bool>,
    pub(super) point: Vec<f64>,
    /// The loss's negative gradient at `point`.
    pub(super) slopes: Vec<f64>,
}

impl WorkingSet {
    pub(super) fn new(free_point: Vec<f64>, n_blocks: usize) -> Self {
        Self {
            n_free: free_point.len(),
            variables: (0..free_point.len()).collect(),
            blocks: Vec::new(),
            holds: vec![false; n_blocks],
            slopes: vec![0.0; free_point.len()],
            point: free_point,
        }
    }

    pub(super) fn regularizer<'a>(
        &'a self,
        lambda: f64,
        coupled: Option<&'a GroupLasso>,
    ) -> Regularizer<'a> {
        Regularizer { lambda, n_free: self.n_free, blocks: &self.blocks, coupled }
    }

    /// Those of the problem's `blocks` that are not held, with their positions.
    pub(super) fn outside<'a>(
        &self,
        blocks: &'a [Block],
    ) -> impl Iterator<Item = (usize, &'a Block)> {
        blocks.iter().enumerate().filter(|&(index, _)| !self.holds[index])
    }

    /// Takes in the `chosen` ones of the problem's `blocks`, at zero.
    pub(super) fn add(&mut self, objective: &dyn Objective, blocks: &[Block], chosen: &[usize]) {
        let old = self.variables.len();
        for &index in chosen {
            let (block, start) = (&blocks[index], self.variables.len());
            self.holds[index] = true;
            self.variables.extend(block.span.clone());
            self.blocks.push(Block { span: start..self.variables.len(), ..block.clone() });
        }
        self.point.resize(self.variables.len(), 0.0);
        self.slopes.resize(self.variables.len(), 0.0);
        objective.slopes(&self.variables[old..], &mut self.slopes[old..]);
    }

    /// Lets go of the blocks that are zero.
    pub(super) fn prune(&mut self, objective: &dyn Objective, blocks: &[Block]) {
        let active = self.blocks.iter().filter(|block| block.is_active(&self.point));
        let index = |held: &Block| {
            blocks.partition_point(|block| block.span.start < self.variables[held.span.start])
        };
        let mut kept = Self::new(self.point[..self.n_free].to_vec(), blocks.len());
        kept.add(objective, blocks, &active.clone().map(index).collect::<Vec<_>>());
        kept.point.truncate(self.n_free);
        kept.point.extend(active.flat_map(|block| block.of(&self.point)));
        *self = kept;
    }
}

/// Moves the first variables of `point` towards `target` until the objective has fallen enough,
/// given the loss's `slopes` in them. Returns the step taken, if any will do.
pub(super) fn line_search(
    objective: &mut dyn Objective,
    penalty: &dyn Operator,
    variables: &[usize],
    slopes: &[f64],
    point: &mut [f64],
    target: &[f64],
) -> Option<f64> {
    let direction: Vec<f64> = target.iter().zip(point.iter()).map(|(to, from)| to - from).collect();
    objective.aim(variables, &direction);
    let before = penalty.value(point);
    let promised = (penalty.value(target) - before - crate::simd::dot(slopes, &direction)).min(0.0);
    let (mut step, mut trial) = (1.0, target.to_vec());
    while step > 1e-40 {
        let change = objective.try_step(step) + penalty.value(&trial) - before;
        if change <= 1e-4 * step * promised + 64.0 * f64::EPSILON * before {
            objective.accept();
            point.copy_from_slice(&trial);
            return Some(step);
        }
        step *= if step > 0.1 { 0.5 } else { 0.1 };
        trial
            .iter_mut()
            .zip(point.iter().zip(&direction))
            .for_each(|(t, (w, d))| *t = w + step * d);
    }
    None
}

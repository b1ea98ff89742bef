//! Minimises a quadratic model plus a block penalty, by an active-set Newton method.
//!
//! The penalty is smooth in the variables that are not zero, so Newton steps optimise those, and
//! stop where one reaches zero. Sweeps of block coordinate descent bring new ones in. For the
//! lasso a step is exact. Ridge and group terms change the matrix as λ and the point move, so the
//! factor serves as a preconditioner until using it has cost as much as a new one.

use super::blocks::{Block, Regularizer};
use super::cholesky::{Cholesky, JITTER};
use super::gram::Gram;
use crate::prox::Operator;
use crate::prox::operator::norm;

use crate::simd::{axpy, dot};

/// Sweeps with no better gap and no change of support after which rounding has the last word.
const PATIENCE: usize = 4;
/// The share of its residual to which a Newton system is solved, and the most iterations for that.
const FORCING: f64 = 1e-3;
const MAX_CG_ITERATIONS: usize = 50;

/// The model ½ΔᵀHΔ − slopesᵀΔ + penalty, re-centred on `point` as that moves.
pub(super) struct Model<'a> {
    pub(super) hessian: &'a Gram,
    pub(super) penalty: Regularizer<'a>,
    pub(super) point: Vec<f64>,
    pub(super) slopes: Vec<f64>,
    /// The loss, which prices a dual point that has to be scaled.
    pub(super) loss: f64,
    /// Groups that blocked a step but are not optimal at zero. Newton steps leave them alone until
    /// the next sweep, or they would block each one.
    pub(super) held: Vec<usize>,
}

impl Model<'_> {
    /// Moves a block to `values`, which it then uses as scratch space.
    fn set(&mut self, block: &Block, values: &mut [f64]) {
        for (w, value) in self.point[block.span.clone()].iter_mut().zip(values.iter_mut()) {
            (*w, *value) = (*value, *w - *value);
        }
        if values.iter().any(|&change| change != 0.0) {
            self.hessian.add_rows(block.span.start, values, &mut self.slopes);
        }
    }

    /// Sets a block to zero if that is its optimum with the others fixed, and says whether it is.
    fn try_zero(&mut self, block: &Block, scratch: &mut Vec<f64>) -> bool {
        let own = |i| self.slopes[i] + dot(block.of(self.hessian.row(i)), block.of(&self.point));
        scratch.clear();
        scratch.extend(block.span.clone().map(own));
        let optimal = block.violation(self.penalty.lambda, scratch) == 0.0;
        if optimal {
            scratch.fill(0.0);
            self.set(block, scratch);
        }
        optimal
    }

    /// One proximal gradient step on each block in turn, which is exact for a single variable.
    fn sweep(&mut self) {
        self.held.clear();
        let mut values = Vec::new();
        for block in self.penalty.blocks {
            if self.try_zero(block, &mut values) {
                continue;
            }
            // Gershgorin's bound on the block's largest eigenvalue.
            let row_sum = |i| block.of(self.hessian.row(i)).iter().map(|h| h.abs()).sum::<f64>();
            let step = 1.0 / block.span.clone().map(row_sum).fold(0.0, f64::max);
            if step.is_finite() {
                values.copy_from_slice(block.of(&self.point));
                axpy(step, block.of(&self.slopes), &mut values);
                block.prox(step * self.penalty.lambda, &mut values);
                self.set(block, &mut values);
            }
        }
    }

    /// The longest step up to 1 over which the penalty stays smooth, and where that ends.
    fn first_kink(&self, direction: &[f64]) -> (f64, Option<Kink>) {
        let mut first = (1.0, None);
        let mut offer = |step: f64, kink| {
            if step > 0.0 && step <= first.0 {
                first = (step, Some(kink));
            }
        };
        for (index, block) in self.penalty.blocks.iter().enumerate() {
            if block.l1 > 0.0 || block.group > 0.0 && block.span.len() == 1 {
                block
                    .span
                    .clone()
                    .for_each(|i| offer(-self.point[i] / direction[i], Kink::Sign(i)));
            } else if block.group > 0.0 {
                let w = block.of(&self.point);
                offer(-dot(w, w) / dot(w, block.of(direction)), Kink::Group(index));
            }
        }
        first
    }

    /// Moves along `direction`, whose product with the Hessian is `product`. Returns whether a
    /// kink cut the step short, and its variables have left the support.
    fn advance(&mut self, direction: &[f64], product: &[f64]) -> bool {
        let (descent, curvature) = (dot(&self.slopes, direction), dot(product, direction).max(0.0));
        let before = self.penalty.value(&self.point);
        let (longest, kink) = self.first_kink(direction);
        for step in (0..30).map(|halvings| longest * 0.5_f64.powi(halvings)) {
            let mut trial = self.point.clone();
            axpy(step, direction, &mut trial);
            if let Some(Kink::Sign(i)) = kink.filter(|_| step == longest) {
                trial[i] = 0.0;
            }
            let change = step * (0.5 * step * curvature - descent) + self.penalty.value(&trial);
            if change - before <= 1e-13 * (before + step * descent.abs()) {
                self.point = trial;
                axpy(-step, product, &mut self.slopes);
                break;
            }
        }
        kink.is_some_and(|kink| match kink {
            Kink::Sign(i) => self.point[i] == 0.0,
            Kink::Group(index) => {
                if !self.try_zero(&self.penalty.blocks[index], &mut Vec::new()) {
                    self.held.push(index);
                }
                true
            }
        })
    }
}

#[derive(Clone, Copy)]
enum Kink {
    /// This variable changes sign.
    Sign(usize),
    /// This block passes zero.
    Group(usize),
}

/// The penalty's second derivative where it is smooth: a diagonal less, for each group, the
/// outer product of its part of `radial`.
struct Bend {
    diagonal: Vec<f64>,
    radial: Vec<f64>,
    /// The first variable of each variable's block.
    block_start: Vec<usize>,
}

impl Bend {
    /// Also returns the negative gradient of model plus penalty.
    fn new(model: &Model) -> (Self, Vec<f64>) {
        let (len, lambda) = (model.point.len(), model.penalty.lambda);
        let (mut diagonal, mut radial) = (vec![0.0; len], vec![0.0; len]);
        let (mut block_start, mut slopes) = (vec![0; len], model.slopes.clone());
        for block in model.penalty.blocks.iter().filter(|block| block.is_active(&model.point)) {
            let size = norm(block.of(&model.point)).max(f64::MIN_POSITIVE);
            let across = lambda * block.group / size;
            for i in block.span.clone() {
                let w = model.point[i];
                diagonal[i] = lambda * block.ridge + across;
                radial[i] = across.sqrt() * (w / size);
                block_start[i] = block.span.start;
                slopes[i] -= lambda * block.l1 * w.signum() + diagonal[i] * w;
            }
        }
        (Self { diagonal, radial, block_start }, slopes)
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        let diagonal = if i == j { self.diagonal[i] } else { 0.0 };
        let same_block = self.block_start[i] == self.block_start[j];
        if same_block { diagonal - self.radial[i] * self.radial[j] } else { 0.0 }
    }

    fn add_product(&self, blocks: &[Block], vector: &[f64], sum: &mut [f64]) {
        for block in blocks.iter().filter(|block| self.diagonal[block.span.start] > 0.0) {
            let along = dot(block.of(&self.radial), block.of(vector));
            for i in block.span.clone() {
                sum[i] += self.diagonal[i] * vector[i] - along * self.radial[i];
            }
        }
    }
}

/// What the method keeps from one model to the next.
#[derive(Default)]
pub(super) struct Newton {
    factor: Cholesky,
    /// The variable of each of the factor's rows.
    support: Vec<usize>,
    /// The iterations that a fresh factor would have saved.
    wasted: usize,
}

impl Newton {
    pub(super) fn forget(&mut self) {
        self.factor.clear();
        self.support.clear();
        self.wasted = 0;
    }

    /// Brings the model's gap under `target`, as far as `max_steps` allow. Returns those taken.
    pub(super) fn minimize(&mut self, model: &mut Model, target: f64, max_steps: usize) -> usize {
        let (mut best, mut idle) = (f64::INFINITY, 0);
        for steps in 1..=max_steps {
            let size = self.support.len();
            if self.step(model) {
                continue;
            }
            let gap = model.penalty.model_gap(model.loss, &model.slopes, &model.point);
            idle = if gap < 0.9 * best || size != self.support.len() { 0 } else { idle + 1 };
            best = best.min(gap);
            if gap <= target || idle == PATIENCE {
                return steps;
            }
            model.sweep();
        }
        max_steps
    }

    /// Returns whether a kink cut the step short.
    fn step(&mut self, model: &mut Model) -> bool {
        let (bend, slopes) = Bend::new(model);
        self.follow_support(model, &bend);
        let (direction, product) = self.solve(model, &bend, &slopes);
        model.advance(&direction, &product)
    }

    /// Makes the factor cover the free variables and those that are not zero.
    fn follow_support(&mut self, model: &Model, bend: &Bend) {
        if self.wasted > self.support.len() / 24 {
            self.forget();
        }
        let is_smooth = |(i, &w): (usize, &f64)| i < model.penalty.n_free || w != 0.0;
        let mut wanted: Vec<bool> = model.point.iter().enumerate().map(is_smooth).collect();
        model
            .held
            .iter()
            .for_each(|&index| wanted[model.penalty.blocks[index].span.clone()].fill(false));
        for row in (0..self.support.len()).rev() {
            if !std::mem::take(&mut wanted[self.support[row]]) {
                self.factor.remove(row);
                self.support.remove(row);
            }
        }
        let old = self.support.len();
        self.support.extend((0..wanted.len()).filter(|&i| wanted[i]));
        let row = |row: usize| {
            let (i, columns) = (self.support[row], &self.support[..=row]);
            let mut entries: Vec<f64> = columns.iter().map(|&j| model.hessian.row(i)[j]).collect();
            // The old rows hold an older bend, and mixing the two could make the matrix indefinite.
            (old..=row).for_each(|column| entries[column] += bend.entry(i, columns[column]));
            entries
        };
        self.factor.extend((old..self.support.len()).map(row));
    }

    /// Solves for the Newton direction by preconditioned conjugate gradients. Returns it, and its
    /// product with the model's Hessian.
    fn solve(&mut self, model: &Model, bend: &Bend, slopes: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let zeros = || vec![0.0; slopes.len()];
        let (mut direction, mut product) = (zeros(), zeros());
        let (mut search, mut image, mut bent) = (zeros(), zeros(), zeros());
        let diagonal: Vec<f64> = self.support.iter().map(|&i| model.hessian.row(i)[i]).collect();
        let size = |residual: &[f64]| {
            residual.iter().zip(&diagonal).map(|(r, d)| (r * r / d).max(0.0)).sum::<f64>()
        };
        let mut residual: Vec<f64> = self.support.iter().map(|&i| slopes[i]).collect();
        let mut solved = residual.clone();
        let (enough, mut previous) = (FORCING * FORCING * size(&residual), f64::INFINITY);
        for iteration in 0..MAX_CG_ITERATIONS {
            solved.copy_from_slice(&residual);
            self.factor.solve(&mut solved);
            let energy = dot(&solved, &residual);
            for (&i, solved) in self.support.iter().zip(&solved) {
                search[i] = solved + energy / previous * search[i];
            }
            image.fill(0.0);
            model.hessian.add_rows(0, &search, &mut image);
            bent.copy_from_slice(&image);
            bend.add_product(model.penalty.blocks, &search, &mut bent);
            self.support
                .iter()
                .zip(&diagonal)
                .for_each(|(&i, d)| bent[i] += JITTER * d * search[i]);
            let length = energy / dot(&search, &bent);
            self.wasted += iteration.min(1);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            axpy(length, &search, &mut direction);
            axpy(length, &image, &mut product);
            residual.iter_mut().zip(&self.support).for_each(|(r, &i)| *r -= length * bent[i]);
            previous = energy;
            if size(&residual) <= enough {
                break;
            }
        }
        (direction, product)
    }
}

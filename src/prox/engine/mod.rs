//! The estimators' engine: proximal Newton steps on a working set, warm from one λ to the next.
//!
//! Each round minimises the penalty plus a quadratic model of the loss over the working set, and
//! searches along that step. Once the gap within the set is small, safe screening finds the blocks
//! outside it that are not optimal at zero. They join, and the gap is then the whole problem's.

mod blocks;
mod cholesky;
mod design;
mod first_order;
mod free;
mod gram;
mod newton;
mod objective;
mod problem;
mod rows;
mod screen;
mod working_set;

pub(super) use blocks::Block;
use blocks::Regularizer;
pub(super) use design::Column;
use free::FreeVariables;
use objective::{Moments, Objective};
pub(super) use problem::{Layout, Problem};
use rows::Rows;
use screen::Screen;
use working_set::{WorkingSet, line_search};

use super::{Certificate, Operator};
use crate::{Error, Result, Status, limits};

/// The most variables whose Hessian is stored (128 MiB). The free ones must fit in it.
const MAX_DENSE: usize = 4096;
/// Up to this many variables, one Gram matrix of all of them is cheaper than passes over the rows.
const MAX_MOMENTS: usize = 1024;
/// Rounds with neither a better gap nor a better objective that count as a stall.
const PATIENCE: usize = 5;
/// The Hessian is kept while each round cuts the gap to this share.
const CONTRACTION: f64 = 0.03;
/// The share of the ℓ₁ term that stands in for a smaller one in λ_max, which for ridge is infinite.
const MIN_L1_RATIO: f64 = 1e-3;

/// When one fit stops.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
}

pub(super) struct Engine<'a> {
    objective: Box<dyn Objective + 'a>,
    layout: Layout,
    /// The mean and scale of each variable's column.
    units: Vec<(f64, f64)>,
    free: FreeVariables,
    /// The Newton decrement that the free variables are left with.
    unsettled: f64,
    working: WorkingSet,
    screen: Screen,
    /// The coupled operator's memory.
    memory: Vec<f64>,
    /// The largest working set whose Hessian is worth storing.
    dense_limit: usize,
    /// The loss with only the free variables, and what rounding leaves uncertain in it.
    null_loss: f64,
    null_rounding: f64,
    lambda_max: f64,
    /// The λ last solved.
    lambda: f64,
}

/// A gap, and what it is measured against.
#[derive(Clone, Copy)]
struct Standing {
    objective: f64,
    gap: f64,
    /// The gap that the tolerance allows.
    allowed: f64,
}

impl<'a> Engine<'a> {
    /// Fits the unpenalised variables.
    pub(super) fn new(problem: Problem<'a>, layout: Layout) -> Result<Self> {
        let (n_rows, n_free) = (problem.y.len(), layout.n_free());
        limits::check("the number of unpenalised coefficients", n_free - 1, MAX_DENSE)?;
        let (columns, intercept) = (problem.columns(&layout), problem.first_intercept());
        let units: Vec<_> = columns.iter().map(|column| (column.mean, column.scale)).collect();
        let spreads = columns.iter().map(Column::spread).collect();
        let Problem { loss, y, weights, mut offset, .. } = problem;
        offset.iter_mut().for_each(|eta| *eta += intercept);
        let is_quadratic = loss.is_quadratic();
        let mut objective: Box<dyn Objective> =
            Box::new(Rows::new(loss, columns, y, weights, offset));
        if !objective.rounding().is_finite() {
            return Err(Error::Overflow { what: "the loss".to_owned() });
        }
        if is_quadratic && units.len() <= n_rows.min(MAX_MOMENTS) {
            objective = Box::new(Moments::new(&*objective, units.len()));
        }

        let mut point = vec![0.0; n_free];
        point[0] = intercept / units[0].1;
        let null_rounding = objective.rounding();
        let mut free = FreeVariables::new(n_free, is_quadratic, objective.value());
        let unsettled = free.settle(&mut *objective, &mut point);
        objective.refresh();
        let mut engine = Self {
            working: WorkingSet::new(point, layout.blocks.len()),
            screen: Screen::new(&mut *objective, spreads),
            memory: Vec::new(),
            dense_limit: (4 * n_rows).clamp(512, MAX_DENSE),
            null_loss: objective.value(),
            lambda_max: 0.0,
            lambda: f64::INFINITY,
            objective,
            layout,
            units,
            free,
            unsettled,
            null_rounding,
        };
        engine.lambda_max = engine.find_lambda_max();
        if !engine.lambda_max.is_finite() {
            return Err(Error::Overflow { what: "the largest useful lambda".to_owned() });
        }
        if engine.layout.coupled.is_some() {
            engine.working.add(&*engine.objective, &engine.layout.blocks, &[0]);
        }
        Ok(engine)
    }

    fn find_lambda_max(&self) -> f64 {
        let mut blocks = self.layout.blocks.clone();
        blocks.iter_mut().for_each(|b| b.l1 = b.l1.max(MIN_L1_RATIO * (b.l1 + b.ridge)));
        let (n_free, coupled) = (self.working.n_free, self.layout.coupled.as_ref());
        Regularizer { lambda: 1.0, n_free, blocks: &blocks, coupled }
            .dual_norm(self.screen.slopes())
    }

    /// The least λ at which every penalised coefficient is zero, or for ridge nearly so.
    pub(super) fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// A factor under λ_max that a path needs before every penalised column has had its chance:
    /// 1 for the lasso on standardised columns.
    pub(super) fn imbalance(&self) -> f64 {
        let ease = |block: &Block| {
            let price = block.l1 + block.ridge + block.group / (block.span.len() as f64).sqrt();
            let price = if price > 0.0 { price } else { 1.0 };
            block.of(self.screen.spreads()).iter().map(move |spread| spread / price)
        };
        let eases = self.layout.blocks.iter().flat_map(ease).filter(|&ease| ease > 0.0);
        let (least, most) = eases.fold((f64::MAX, 0.0), |(a, b), ease| (ease.min(a), ease.max(b)));
        let ridged = self.layout.blocks.iter().find(|block| block.ridge > 0.0);
        let of_ridge = ridged.map_or(1.0, |b| (b.l1 / (b.l1 + b.ridge)).max(MIN_L1_RATIO));
        (least / most).clamp(1e-12, 1.0) * of_ridge
    }

    /// The intercept, and the coefficients that are not zero by feature, in the features' units.
    pub(super) fn coefficients(&self) -> (f64, Vec<(usize, f64)>) {
        let mut intercept = self.working.point[0] * self.units[0].1;
        let mut slopes = Vec::new();
        for (&variable, w) in self.working.variables.iter().zip(&self.working.point).skip(1) {
            let (mean, scale) = self.units[variable];
            if w * scale != 0.0 {
                intercept -= w * scale * mean;
                slopes.push((self.layout.features[variable - 1], w * scale));
            }
        }
        slopes.sort_by_key(|&(feature, _)| feature);
        let parts = slopes.chunk_by(|a, b| a.0 == b.0);
        (intercept, parts.map(|parts| (parts[0].0, parts.iter().map(|p| p.1).sum())).collect())
    }

    /// Solves for `lambda`, which is positive unless nothing is penalised. `stop` is asked once
    /// a round.
    pub(super) fn solve(
        &mut self,
        lambda: f64,
        limits: Limits,
        stop: &mut dyn FnMut() -> Option<Status>,
    ) -> Result<Certificate> {
        // A long jump would flood the working set, so approach through rough fits.
        let mut iterations = 0;
        let mut stage = 0.5 * self.lambda.min(self.lambda_max);
        while stage > lambda.max(1e-9 * self.lambda_max) && stop().is_none() {
            let rough = Limits { tolerance: 0.1, max_iterations: limits.max_iterations / 2 };
            iterations = self.converge(stage, rough, iterations, stop)?.iterations;
            stage *= 0.5;
        }
        self.converge(lambda, limits, iterations, stop)
    }

    fn converge(
        &mut self,
        lambda: f64,
        limits: Limits,
        mut iterations: usize,
        stop: &mut dyn FnMut() -> Option<Status>,
    ) -> Result<Certificate> {
        self.anticipate(lambda);
        let (mut best_gap, mut best_objective) = (f64::INFINITY, f64::INFINITY);
        let (mut idle, mut last_gap) = (0, f64::INFINITY);
        loop {
            let mut now = self.standing(limits.tolerance);
            let rounding = self.null_rounding.max(self.objective.rounding());
            let improved = now.gap < 0.9 * best_gap || now.objective < best_objective - rounding;
            idle = if improved { 0 } else { idle + 1 };
            (best_gap, best_objective) = (best_gap.min(now.gap), best_objective.min(now.objective));
            let at_rounding = |gap| idle > 0 && gap <= rounding && limits.tolerance >= f64::EPSILON;
            let is_optimal = |now: Standing| now.gap <= now.allowed || at_rounding(now.gap);
            let mut halt = (iterations >= limits.max_iterations)
                .then_some(Status::IterationLimit)
                .or_else(&mut *stop);

            if is_optimal(now) || halt.is_some() || idle >= PATIENCE {
                // A certificate needs all the violators; to go on, the worst are enough.
                let grew = self.admit_violators(halt.is_some());
                now = if grew { self.standing(limits.tolerance) } else { now };
                let complete = !grew || halt.is_some() || self.violators(lambda).is_empty();
                if complete && is_optimal(now) {
                    halt = Some(Status::Converged);
                }
                if let Some(status) = halt.or((!grew).then_some(Status::Stalled)) {
                    let Standing { objective, gap, .. } = now;
                    let loss = self.objective.value();
                    return Ok(Certificate { lambda, loss, objective, gap, status, iterations });
                }
                (best_gap, last_gap) = (f64::INFINITY, f64::INFINITY);
            }
            if now.gap > CONTRACTION * last_gap && self.objective.refresh() {
                self.working.forget_hessian();
            }
            last_gap = now.gap;
            iterations += self.step(now, limits.max_iterations - iterations, stop)?;
        }
    }

    fn standing(&self, tolerance: f64) -> Standing {
        let WorkingSet { point, slopes, .. } = &self.working;
        let penalty = self.working.regularizer(self.lambda, self.layout.coupled.as_ref());
        let (loss, (scale, of_penalty)) =
            (self.objective.value(), penalty.gap(slopes, point, &self.memory));
        let objective = loss + penalty.value(point);
        let allowed = tolerance * objective.min(self.null_loss - objective).max(0.0);
        // The loss's conjugate is dear, and matters only if the verdict hangs on it.
        let (known, rough) = (of_penalty + self.unsettled, (1.0 - scale) * loss);
        let matters = known <= allowed && known + rough > allowed;
        let of_loss = if matters || self.free.is_quadratic {
            self.objective.scaling_gap(scale)
        } else {
            rough
        };
        // No objective is negative, so it bounds its own gap.
        Standing { objective, gap: (known + of_loss).min(objective), allowed }
    }

    /// The blocks outside the working set that the screen's slopes call not optimal at `lambda`,
    /// the worst first.
    fn violators(&self, lambda: f64) -> Vec<usize> {
        let outside =
            self.layout.blocks.iter().enumerate().filter(|(i, _)| !self.working.holds[*i]);
        let scores =
            outside.map(|(i, block)| (i, block.violation(lambda, block.of(self.screen.slopes()))));
        let mut scores: Vec<_> = scores.filter(|&(_, score)| score > 0.0).collect();
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        scores.into_iter().map(|(index, _)| index).collect()
    }

    /// At most doubles the working set, unless `all` are to join. Returns whether it grew.
    fn admit(&mut self, mut blocks: Vec<usize>, all: bool) -> bool {
        if !all {
            blocks.truncate(self.working.blocks.len().max(32));
        }
        self.working.add(&*self.objective, &self.layout.blocks, &blocks);
        !blocks.is_empty()
    }

    fn admit_violators(&mut self, all: bool) -> bool {
        let blocks = self.layout.blocks.iter().zip(&self.working.holds);
        let outside = blocks.filter(|(_, held)| !**held).map(|(block, _)| block);
        self.screen.check(&mut *self.objective, outside, self.lambda);
        self.admit(self.violators(self.lambda), all)
    }

    /// Moves to `lambda`, and admits the blocks that the strong rule expects to enter there.
    fn anticipate(&mut self, lambda: f64) {
        if self.working.variables.len() > self.dense_limit && self.layout.coupled.is_none() {
            self.working.prune(&*self.objective, &self.layout.blocks);
        }
        let previous = self.lambda.min(self.lambda_max).max(lambda);
        self.lambda = lambda;
        self.admit(self.violators((2.0 * lambda - previous).max(0.9 * lambda)), false);
    }

    /// One proximal Newton step. Returns the iterations that its model took.
    fn step(
        &mut self,
        now: Standing,
        max_steps: usize,
        stop: &mut dyn FnMut() -> Option<Status>,
    ) -> Result<usize> {
        let (objective, working) = (&mut *self.objective, &mut self.working);
        let (lambda, n_free, coupled) = (self.lambda, working.n_free, self.layout.coupled.as_ref());
        let is_dense = working.variables.len() <= self.dense_limit;
        if is_dense {
            objective.extend_hessian(&mut working.hessian, &working.variables);
        }
        let penalty = Regularizer { lambda, n_free, blocks: &working.blocks, coupled };
        let (target, steps) = if is_dense && coupled.is_none() {
            let (point, slopes) = (working.point.clone(), working.slopes.clone());
            let (hessian, loss) = (&working.hessian, objective.value());
            let mut model = newton::Model { hessian, penalty, point, slopes, loss };
            // An inexact model is not worth solving exactly.
            let inexact = if self.free.is_quadratic { 0.0 } else { 1e-3 * now.gap };
            let goal = inexact.max(0.5 * now.allowed);
            let steps = working.newton.minimize(&mut model, goal, max_steps.min(200));
            (model.point, steps)
        } else {
            first_order::improve(objective, working, penalty, &mut self.memory, max_steps, stop)?
        };
        let WorkingSet { variables, slopes, point, .. } = working;
        line_search(objective, &penalty, variables, slopes, point, &target);
        self.unsettled = self.free.settle(objective, &mut point[..n_free]);
        objective.slopes(variables, slopes);
        Ok(steps)
    }
}

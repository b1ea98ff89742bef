//! The engine's loop at one λ, and its stopping rule.

use super::blocks::Regularizer;
use super::inner::Goal;
use super::working_set::{WorkingSet, line_search};
use super::{Engine, Limits};
use crate::prox::{Certificate, Operator};
use crate::{Result, Status};

/// Rounds with neither a better gap nor a better objective that count as a stall.
const PATIENCE: usize = 5;
/// The Hessian is kept while each round cuts the gap to this share.
const CONTRACTION: f64 = 0.03;

/// The gap within the working set, and what it is measured against.
#[derive(Clone, Copy)]
struct Standing {
    objective: f64,
    penalty: f64,
    gap: f64,
    /// The gap that the tolerance allows.
    allowed: f64,
    /// The gap that rounding explains.
    rounding: f64,
}

impl Standing {
    /// A share of λ by which to aim low, whose cost fits in the gap.
    ///
    /// At the optimum, rounding leaves slopes just outside the dual ball. Scaling them in costs
    /// that share of the loss, which a wild target makes huge. A lower λ keeps them inside.
    fn margin(self, tolerance: f64) -> f64 {
        (0.25 * self.allowed.max(self.rounding) / self.penalty).min(0.1 * tolerance.min(1e-3))
    }
}

/// How the rounds on one working set have gone.
struct History {
    best_gap: f64,
    best_objective: f64,
    last_gap: f64,
    /// The latest rounds that improved on neither.
    idle: usize,
}

impl History {
    fn new() -> Self {
        let none = f64::INFINITY;
        Self { best_gap: none, best_objective: none, last_gap: none, idle: 0 }
    }

    /// Returns whether the gap fell as fast as a good Hessian makes it.
    fn record(&mut self, now: Standing) -> bool {
        let improved =
            now.gap < 0.9 * self.best_gap || now.objective < self.best_objective - now.rounding;
        self.idle = if improved { 0 } else { self.idle + 1 };
        self.best_gap = self.best_gap.min(now.gap);
        self.best_objective = self.best_objective.min(now.objective);
        now.gap <= CONTRACTION * std::mem::replace(&mut self.last_gap, now.gap)
    }

    /// Rounding is an excuse only once a round has failed, and never for a tolerance below it.
    fn accepts(&self, now: Standing, tolerance: f64) -> bool {
        now.gap <= now.allowed
            || self.idle > 0 && now.gap <= now.rounding && tolerance >= f64::EPSILON
    }
}

impl Engine<'_> {
    /// Solves for `lambda`, which is positive unless nothing is penalised. `stop` is asked once
    /// a round.
    pub(in crate::prox) fn solve(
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
        Limits { tolerance, max_iterations }: Limits,
        mut iterations: usize,
        stop: &mut dyn FnMut() -> Option<Status>,
    ) -> Result<Certificate> {
        self.move_to(lambda);
        let (mut history, mut aims_low) = (History::new(), false);
        loop {
            let mut now = self.standing(tolerance);
            let hessian_serves = history.record(now);
            let halt = (iterations >= max_iterations)
                .then_some(Status::IterationLimit)
                .or_else(&mut *stop);

            if history.accepts(now, tolerance) || history.idle >= PATIENCE || halt.is_some() {
                // A certificate needs all the violators; to go on, the worst are enough.
                let grew = self.admit_violators(halt.is_some());
                now = if grew { self.standing(tolerance) } else { now };
                let is_whole = !grew || self.violators(lambda).is_empty();
                let converged =
                    (is_whole && history.accepts(now, tolerance)).then_some(Status::Converged);
                if let Some(status) = converged.or(halt).or((!grew).then_some(Status::Stalled)) {
                    let (Standing { objective, gap, .. }, loss) = (now, self.objective.value());
                    return Ok(Certificate { lambda, loss, objective, gap, status, iterations });
                }
                history = History::new();
            } else if !hessian_serves && self.objective.refresh() {
                self.inner.forget();
            }

            // An inexact model is not worth solving exactly.
            let inexact = if self.free.is_quadratic { 0.0 } else { 1e-3 * now.gap };
            aims_low |= history.idle > 0 && !self.free.is_quadratic;
            let aim = if aims_low { lambda * (1.0 - now.margin(tolerance)) } else { lambda };
            iterations += self.step(
                aim,
                Goal {
                    gap: inexact.max(0.5 * now.allowed),
                    is_stuck: history.idle > 1,
                    max_steps: max_iterations - iterations,
                    stop,
                },
            )?;
        }
    }

    /// Admits the blocks that the strong rule expects to enter at `lambda`.
    fn move_to(&mut self, lambda: f64) {
        if self.working.variables.len() > self.inner.dense_limit() && self.layout.coupled.is_none()
        {
            self.working.prune(&*self.objective, &self.layout.blocks);
            self.inner.forget();
        }
        let stride = (self.lambda.min(self.lambda_max) - lambda).max(0.0);
        self.lambda = lambda;
        self.admit(self.violators((lambda - stride).max(0.9 * lambda)), false);
    }

    fn standing(&self, tolerance: f64) -> Standing {
        let WorkingSet { point, slopes, .. } = &self.working;
        let penalty = self.working.regularizer(self.lambda, self.layout.coupled.as_ref());
        // For overlapping groups λ_max is a better certificate of zero than any that is quick.
        let is_zero = || !self.working.blocks.iter().any(|block| block.is_active(point));
        let (scale, of_penalty) = match penalty.coupled {
            Some(_) if self.lambda >= self.lambda_max && is_zero() => (1.0, 0.0),
            _ => penalty.gap(slopes, point, &self.inner.memory),
        };
        let loss = self.objective.value();
        let penalty = penalty.value(point);
        let objective = loss + penalty;
        let surely_saved = self.null_loss - objective - 16.0 * f64::EPSILON * self.null_loss;
        let allowed = tolerance * objective.min(surely_saved).max(0.0);
        // The loss's conjugate is dear, so use it only if the verdict hangs on it.
        let (known, rough) = (of_penalty + self.unsettled, (1.0 - scale) * loss);
        let is_worth_it = self.free.is_quadratic || known <= allowed && known + rough > allowed;
        let of_loss = if is_worth_it { self.objective.scaling_gap(scale) } else { rough };
        // No objective is negative, so it bounds its own gap.
        let gap = (known + of_loss).min(objective);
        Standing {
            objective,
            penalty,
            gap,
            allowed,
            rounding: self.null_rounding.max(self.objective.rounding()),
        }
    }

    /// The blocks outside the working set that the screen's slopes call not optimal at `lambda`,
    /// the worst first.
    fn violators(&self, lambda: f64) -> Vec<usize> {
        let outside = self.working.outside(&self.layout.blocks);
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
        let outside = self.working.outside(&self.layout.blocks).map(|(_, block)| block);
        self.screen.check(&mut *self.objective, outside, self.lambda);
        self.admit(self.violators(self.lambda), all)
    }

    /// One proximal Newton step towards the optimum at `lambda`. Returns the iterations that its model took.
    fn step(&mut self, lambda: f64, goal: Goal) -> Result<usize> {
        let (objective, working) = (&mut *self.objective, &mut self.working);
        let (n_free, coupled) = (working.n_free, self.layout.coupled.as_ref());
        let penalty = Regularizer { lambda, n_free, blocks: &working.blocks, coupled };
        let (target, steps) = self.inner.minimize(objective, working, penalty, goal)?;
        let WorkingSet { variables, slopes, point, .. } = working;
        line_search(objective, &penalty, variables, slopes, point, &target);
        self.unsettled = self.free.settle(objective, &mut point[..n_free]);
        objective.slopes(variables, slopes);
        Ok(steps)
    }
}

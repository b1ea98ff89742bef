//! Scoring a grid of budgets on held-out rows, and growing it until the score has turned.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::approach::{Approach, PERFECT};
use super::grid::{self, Spacing};
use super::{Fitter, Job};
use crate::cgm::Certificate;
use crate::gam::design::{Design, Sorted};
use crate::gam::sample::{Features, Reader};
use crate::target::Observations;
use crate::validation::{self, Score};
use crate::{Result, Stage, Status, Tuning, parallel, robust};

/// The rows and features of one fold.
#[derive(Clone)]
pub(super) struct Fold {
    pub(super) features: Features,
    pub(super) train: Observations,
    held_out: Observations,
}

impl Fold {
    pub(super) fn new(design: &Design, sorted: &Sorted, rows: &validation::Fold) -> Result<Self> {
        let train = design.observations.subset(&rows.train);
        let features = design.encode_sorted(sorted, &train, Some(&rows.train))?;
        let held_out = design.observations.subset(&rows.test);
        Ok(Self { features: features.into_iter().collect(), train, held_out })
    }
}

pub(super) struct Tuned<F: Fitter> {
    pub(super) tuning: Tuning,
    /// Each fold's solution at the point nearest to the chosen budget.
    pub(super) solutions: Vec<F::Solution>,
    /// Each fold's score at the best point.
    best_scores: Vec<Score>,
}

impl<F: Fitter> Tuned<F> {
    /// Whether the best score is lower than that of `other` by more than its paired error.
    pub(super) fn beats(&self, other: &Self) -> bool {
        let folds = self.best_scores.iter().zip(&other.best_scores);
        let (gain, error) = grid::paired_rise(folds.map(|(&new, &old)| [new, old]));
        gain > error
    }
}

/// One fold at one budget.
struct Step<S> {
    score: Score,
    solution: S,
    /// Whether a larger budget would change nothing.
    exhausted: bool,
    interrupted: bool,
}

impl<F: Fitter> Job<'_, F> {
    pub(super) fn tune(&self, folds: &[Fold], stage: Stage, spacing: Spacing) -> Result<Tuned<F>> {
        let runners = parallel::try_map(folds, |fold| {
            let solver =
                self.fitter.solver(fold.features.features.clone(), &fold.train, self.rough())?;
            let held_out = Reader::new(self.design, &fold.features.recipes, &fold.held_out);
            Ok((solver, Approach::new(self.design), held_out, fold.train.total_weight()))
        })?;
        let given = self.design.settings.budget.given();
        let n_rows = folds[0].train.effective_len();
        let scales = runners.iter().map(|(solver, ..)| (F::tau_scale(solver), 1.0));
        let scale = robust::weighted_median(scales).unwrap_or(1.0);
        let grid = given.map_or_else(|| grid::automatic(spacing, scale, n_rows), grid::ascending);
        let steps = given.map(|_| grid.len());

        let advance =
            |(solver, approach, held_out, train_weight): &mut (_, Approach, Reader, f64),
             index: usize,
             abandoned: &AtomicBool| {
                let watcher = &mut |_: &Certificate| match abandoned.load(Ordering::Relaxed) {
                    true => Some(Status::Cancelled),
                    false => self.monitor.report(stage, index, steps, grid[index]),
                };
                let mut certificate = approach.solve::<F>(solver, grid[index], watcher)?;
                let mut solution = F::solution(solver)?;
                let mut score = self.fitter.score(&solution, held_out);
                // Under a robust loss, wild targets loosen the tolerance but not the score.
                let goal = self.rough().tolerance * score.mean * *train_weight;
                if certificate.status == Status::Converged
                    && certificate.gap > 2.0 * goal
                    && goal > 0.0
                {
                    certificate = F::solve_within(solver, certificate.tau, goal, watcher)?;
                    solution = F::solution(solver)?;
                    score = self.fitter.score(&solution, held_out);
                }
                let Certificate { tau, loss, status, .. } = certificate;
                let exhausted = matches!(status, Status::SlackBudget | Status::KnotLimit)
                    || tau < grid[index]
                    || loss <= PERFECT * F::null_loss(solver);
                let interrupted = status.is_interrupted();
                Ok(Step { score, solution, exhausted, interrupted })
            };

        let has_pairs = folds.iter().any(|fold| fold.features.has_pairs());

        let choice = self.design.settings.validation.choice;
        let mut scores = vec![Vec::new(); folds.len()];
        let mut solutions: Vec<Vec<F::Solution>> = Vec::new();
        let review = |steps: Vec<Step<F::Solution>>| {
            if !solutions.is_empty() && steps.iter().any(|step| step.interrupted) {
                return ControlFlow::Break(());
            }
            let exhausted = steps.iter().all(|step| step.exhausted);
            scores.iter_mut().zip(&steps).for_each(|(scores, step)| scores.push(step.score));
            solutions.push(steps.into_iter().map(|step| step.solution).collect());
            let so_far = &grid[..solutions.len()];
            let turned = || {
                let tuning = Tuning::new(so_far, &scores, choice);
                grid::has_turned(&tuning, &scores, n_rows)
                    || grid::has_levelled(&tuning, spacing, has_pairs)
            };
            if self.monitor.stopped().is_some() || (given.is_none() && (exhausted || turned())) {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        };
        parallel::lockstep(runners, grid.len(), advance, review)?;

        let grid = &grid[..solutions.len()];
        let tuning = Tuning::new(grid, &scores, choice);
        let nearest = grid.partition_point(|&tau| tau < tuning.chosen()).min(grid.len() - 1);
        let best_scores = scores.iter().map(|fold| fold[tuning.best_index()]).collect();
        Ok(Tuned { solutions: solutions.swap_remove(nearest), tuning, best_scores })
    }
}

//! Scoring a grid of budgets on held-out rows, and growing it until the score has turned.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Fitter, Job};
use crate::cgm::Certificate;
use crate::gam::design::{Design, Sorted};
use crate::gam::sample::{Features, Reader};
use crate::target::Observations;
use crate::validation::{self, Score, mean_and_error};
use crate::{Result, Stage, Status, Tuning, parallel};

/// The automatic grid starts at this share of the solver's budget scale.
const FIRST_SHARE: f64 = 0.02;
const GRID_RATIO: f64 = 1.5;
/// Enough to span the precision of an `f64`.
const MAX_POINTS: usize = 100;
/// A fit that leaves under this share of the null loss has nothing more to learn.
const PERFECT_FIT: f64 = 1e-12;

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
        let pairs = other.best_scores.iter().zip(&self.best_scores);
        let (gain, error) =
            mean_and_error(pairs.map(|(old, new)| (old.mean - new.mean, new.weight)));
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
    pub(super) fn tune(&self, folds: &[Fold], stage: Stage) -> Result<Tuned<F>> {
        let runners = parallel::try_map(folds, |fold| {
            let solver =
                self.fitter.solver(fold.features.features.clone(), &fold.train, self.rough())?;
            Ok((solver, Reader::new(self.design, &fold.features.recipes, &fold.held_out)))
        })?;
        let given = self.design.settings.budget.given();
        let grid = given.map_or_else(
            || automatic_grid(runners.iter().map(|(solver, _)| F::tau_scale(solver)).collect()),
            ascending,
        );
        let steps = given.map(|_| grid.len());

        let advance = |(solver, held_out): &mut _, index: usize, abandoned: &AtomicBool| {
            let watcher = &mut |_: &Certificate| match abandoned.load(Ordering::Relaxed) {
                true => Some(Status::Cancelled),
                false => self.monitor.report(stage, index, steps, grid[index]),
            };
            let Certificate { loss, status, .. } = F::solve(solver, grid[index], watcher)?;
            let solution = F::solution(solver)?;
            let exhausted = matches!(status, Status::SlackBudget | Status::KnotLimit)
                || loss <= PERFECT_FIT * F::null_loss(solver);
            let interrupted = status.is_interrupted();
            Ok(Step {
                score: self.fitter.score(&solution, held_out),
                solution,
                exhausted,
                interrupted,
            })
        };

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
            let turned = || has_turned(&Tuning::new(so_far, &scores, choice), &scores);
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

fn ascending(taus: &[f64]) -> Vec<f64> {
    let mut taus = taus.to_vec();
    taus.sort_by(f64::total_cmp);
    taus.dedup();
    taus
}

/// The constant model, and then a geometric grid from the folds' median scale.
fn automatic_grid(mut scales: Vec<f64>) -> Vec<f64> {
    scales.sort_by(f64::total_cmp);
    let first = FIRST_SHARE * scales[scales.len() / 2];
    let rising = std::iter::successors(Some(first), |tau| Some(tau * GRID_RATIO));
    std::iter::once(0.0).chain(rising.take_while(|tau| tau.is_finite())).take(MAX_POINTS).collect()
}

/// Whether richer models than the last are unlikely to beat the best.
///
/// Folds differ far more than neighbouring budgets do, so the rise is judged fold by fold. A
/// level stretch counts only once the model has grown along it: fine structure can need a large
/// budget before it helps at all.
fn has_turned(tuning: &Tuning, scores: &[Vec<Score>]) -> bool {
    let (best, last) = (tuning.best_index(), tuning.points().len() - 1);
    let rises = scores.iter().map(|fold| (fold[last].mean - fold[best].mean, fold[last].weight));
    let (rise, paired_error) = mean_and_error(rises);
    let (at_best, at_last) = (tuning.points()[best], tuning.points()[last]);
    let error = if scores.len() > 1 { paired_error } else { 0.5 * at_best.standard_error };
    let clearly_worse = rise > 2.0 * error && at_last.size >= at_best.size + 5.0;
    let long_level = last >= best + 3 && at_last.size >= 1.3 * at_best.size + 10.0;
    last >= best + 2 && (clearly_worse || long_level)
}

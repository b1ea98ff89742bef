//! Problems with one prediction per row, and the pilot fit that gives a robust loss its scale.

use std::sync::Arc;

use super::{Fitter, Slopes, Watcher, rough};
use crate::cgm::{self, Certificate, Feature, Function, Problem, Solution, Solver};
use crate::gam::design::Design;
use crate::gam::model::{Model, Schema};
use crate::gam::sample::Reader;
use crate::loss::Loss;
use crate::progress::Monitor;
use crate::target::Observations;
use crate::validation::Score;
use crate::{Result, Stage, Status, robust};

/// The pilot's spread is at least this share of the target's, so that noise-free data does not
/// turn the loss into a kink.
const SMALLEST_SPREAD: f64 = 1e-3;
const PILOT_STEPS: usize = 30;

pub(in crate::gam) struct Scalar {
    pub(in crate::gam) loss: Arc<dyn Loss>,
    bounds: Option<(f64, f64)>,
}

impl Scalar {
    /// Runs a pilot fit if the loss takes its scale from the data.
    pub(in crate::gam) fn new(
        loss: &Arc<dyn Loss>,
        design: &Design,
        monitor: &Monitor,
    ) -> Result<Self> {
        let with = |loss| Self { loss, bounds: design.settings.bounds };
        if loss.with_spread(1.0).is_none() {
            return Ok(with(loss.clone()));
        }
        let at_spread = |spread| with(loss.with_spread(spread).unwrap_or_else(|| loss.clone()));
        let rows = &design.observations;
        let start = spread_about(rows, |row| rows.offset(row));
        let spread = at_spread(start).residual_spread(design, monitor)?;
        Ok(at_spread(spread.clamp(SMALLEST_SPREAD * start, start)))
    }

    /// The least robust spread of the residuals along a coarse path, each inflated for the size
    /// of its model so that overfitting does not pay.
    fn residual_spread(&self, design: &Design, monitor: &Monitor) -> Result<f64> {
        let rows = &design.observations;
        let features = design.encode()?.into_iter().map(|(_, feature)| feature).collect();
        let mut solver = self.solver(features, rows, rough(design.settings.solver))?;
        let mut tau = solver.tau_scale() / 16.0;
        let (mut least, mut size_at_least) = (f64::INFINITY, 0);
        for step in 0..PILOT_STEPS {
            let watcher = &mut |_: &Certificate| monitor.report(Stage::Pilot, step, None, tau);
            let status = solver.solve_watched(tau, watcher)?.status;
            let (eta, size) = (solver.predictions(), size(&solver.solution()?));
            let freedom = 1.0 - size as f64 / rows.effective_len();
            let spread = spread_about(rows, |row| eta[row]) / freedom.max(0.0);
            if spread < 0.99 * least {
                (least, size_at_least) = (spread, size);
            }
            let overgrown = freedom < 0.5 || size > size_at_least + size_at_least / 2 + 10;
            if overgrown || status != Status::Converged {
                break;
            }
            tau *= 2.0;
        }
        Ok(least)
    }
}

fn spread_about(rows: &Observations, eta: impl Fn(usize) -> f64 + Copy) -> f64 {
    robust::spread((0..rows.len()).map(move |row| (rows.y[row] - eta(row), rows.weight(row))))
}

/// The knots and level effects of a solution.
pub(in crate::gam) fn size(solution: &Solution) -> usize {
    let count = |term: &cgm::Term| match &term.function {
        Function::Spline(spline) => spline.knots().len(),
        Function::Levels(effects) => effects.len(),
    };
    solution.terms.iter().map(count).sum()
}

impl Fitter for Scalar {
    type Solver = Solver;
    type Solution = Solution;
    type Model = Model;

    fn solver(
        &self,
        features: Vec<Feature>,
        rows: &Observations,
        settings: cgm::Settings,
    ) -> Result<Solver> {
        let mut problem = Problem::new(self.loss.clone(), rows.y.clone(), features);
        if let Some(weights) = &rows.weights {
            problem = problem.weights(weights.clone());
        }
        if let Some(offset) = &rows.offset {
            problem = problem.offset(offset.clone());
        }
        if let Some((lower, upper)) = self.bounds {
            problem = problem.bounds(lower, upper);
        }
        Solver::new(problem, settings)
    }

    fn tau_scale(solver: &Solver) -> f64 {
        solver.tau_scale()
    }

    fn null_loss(solver: &Solver) -> f64 {
        solver.null_loss()
    }

    fn solve(solver: &mut Solver, tau: f64, watcher: Watcher) -> Result<Certificate> {
        solver.solve_watched(tau, watcher)
    }

    fn solve_within(
        solver: &mut Solver,
        tau: f64,
        gap: f64,
        watcher: Watcher,
    ) -> Result<Certificate> {
        solver.solve_within(tau, gap, watcher)
    }

    fn solution(solver: &Solver) -> Result<Solution> {
        solver.solution()
    }

    fn outputs(solution: Solution) -> Vec<Solution> {
        vec![solution]
    }

    fn schema(&self, design: &Design, null_loss: f64) -> Schema {
        Schema::new(design, self.loss.name(), self.loss.link(), null_loss)
    }

    fn model(_: &[String], mut outputs: Vec<Model>) -> Model {
        outputs.remove(0)
    }

    fn budgets(solution: &Solution) -> Vec<(usize, f64)> {
        solution.terms.iter().map(|term| (term.feature, term.budget)).collect()
    }

    fn score(&self, solution: &Solution, held_out: &mut Reader) -> Score {
        let eta = predict(solution, held_out);
        let columns = held_out.count_columns(solution.terms.iter().map(|term| term.feature));
        Score::new(&*self.loss, eta, held_out.rows).with_size(size(solution), columns)
    }

    fn terms(solution: &Solution) -> &[cgm::Term] {
        &solution.terms
    }

    fn slopes(&self, solution: &Solution, reader: &mut Reader) -> Option<Slopes> {
        let rows = reader.rows;
        let slopes = |(row, eta): (usize, f64)| {
            let (eta, y) = (eta + rows.offset(row), rows.y[row]);
            [self.loss.derivative(eta, y), self.loss.curvature(eta, y)]
                .map(|d| d * rows.weight(row))
        };
        let slopes: Vec<_> =
            predict(solution, reader).into_iter().enumerate().map(slopes).collect();
        Some(Slopes::new(slopes, rows))
    }
}

/// Each row's η, without its offset.
pub(in crate::gam) fn predict(solution: &Solution, reader: &mut Reader) -> Vec<f64> {
    let mut eta = vec![solution.intercept; reader.rows.len()];
    solution.terms.iter().for_each(|term| reader.add(term.feature, &term.function, &mut eta));
    eta
}

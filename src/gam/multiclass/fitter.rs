//! The vector-valued solver, as tuning and paths see it.

use super::{MulticlassModel, Multinomial};
use crate::Result;
use crate::cgm::vector::{Solver, loss_of};
use crate::cgm::{self, Certificate, Feature, Solution};
use crate::gam::design::Design;
use crate::gam::fit::{self, Fitter, Scalar, Watcher};
use crate::gam::model::{Model, Schema};
use crate::gam::sample::Reader;
use crate::loss::Link;
use crate::target::Observations;
use crate::validation::Score;

impl Fitter for Multinomial {
    type Solver = Solver;
    /// One per class, all with the same terms, knots and budgets.
    type Solution = Vec<Solution>;
    type Model = MulticlassModel;

    fn solver(
        &self,
        features: Vec<Feature>,
        rows: &Observations,
        settings: cgm::Settings,
    ) -> Result<Solver> {
        let classes = rows.y.iter().map(|&class| class as u32).collect();
        Solver::new(features, classes, rows.classes.len(), rows.weights.as_deref(), settings)
    }

    fn tau_scale(solver: &Solver) -> f64 {
        solver.tau_scale()
    }

    fn null_loss(solver: &Solver) -> f64 {
        solver.null_loss()
    }

    fn solve(solver: &mut Solver, tau: f64, watcher: Watcher) -> Result<Certificate> {
        solver.solve(tau, None, watcher)
    }

    fn solve_within(
        solver: &mut Solver,
        tau: f64,
        gap: f64,
        watcher: Watcher,
    ) -> Result<Certificate> {
        solver.solve(tau, Some(gap), watcher)
    }

    fn solution(solver: &Solver) -> Result<Vec<Solution>> {
        solver.solutions()
    }

    fn outputs(solution: Vec<Solution>) -> Vec<Solution> {
        solution
    }

    fn schema(&self, design: &Design, null_loss: f64) -> Schema {
        let schema = Schema::new(design, "multinomial".into(), Link::Identity, null_loss);
        Schema { classes: Vec::new(), ..schema }
    }

    fn model(classes: &[String], scores: Vec<Model>) -> MulticlassModel {
        MulticlassModel { classes: classes.to_vec(), scores, tuning: None, adaptive: false }
    }

    fn budgets(solution: &Vec<Solution>) -> Vec<(usize, f64)> {
        Scalar::budgets(&solution[0])
    }

    fn score(&self, solution: &Vec<Solution>, held_out: &mut Reader) -> Score {
        let by_class: Vec<Vec<f64>> =
            solution.iter().map(|class| fit::predict(class, held_out)).collect();
        let mut eta = vec![0.0; by_class.len()];
        let loss = |(row, &class): (usize, &f64)| {
            eta.iter_mut().zip(&by_class).for_each(|(eta, scores)| *eta = scores[row]);
            loss_of(&eta, class as usize)
        };
        let losses: Vec<f64> = held_out.rows.y.iter().enumerate().map(loss).collect();
        let columns = held_out.count_columns(solution[0].terms.iter().map(|term| term.feature));
        Score::from_rows(&losses, held_out.rows).with_size(fit::size(&solution[0]), columns)
    }
}

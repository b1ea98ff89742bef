//! Fits along a sequence of budgets.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Model;
use super::design::{Design, Recipe};
use super::fit::{self, Approach, Fitter};
use super::model::{Assembler, Schema};
use super::profile::{Profile, spread_out};
use super::sample::Features;
use crate::cgm::{Certificate, Solution};
use crate::error::{check_non_negative, check_parameter, check_positive};
use crate::limits::{self, MAX_PATH_POINTS};
use crate::progress::Monitor;
use crate::target::Observations;
use crate::{Result, Stage, Status};

/// The rows that a path keeps, to centre and rank the terms of its models.
const PROFILE_ROWS: usize = 4096;
/// The automatic grid starts at this share of the solver's budget scale.
const FIRST_SHARE: f64 = 0.01;
const GRID_RATIO: f64 = 1.2;
const MAX_AUTOMATIC_POINTS: usize = 200;
/// The automatic grid ends this many points after generalised cross-validation was lowest.
const POINTS_PAST_BEST: usize = 6;
/// It also ends when under this share of the null loss is left.
const PERFECT_FIT: f64 = 1e-9;

/// `count` budgets from `low` to `high`, each a fixed multiple of the one before.
///
/// ```
/// let grid = saturating_splines::gam::geometric_grid(1.0, 100.0, 3)?;
/// assert_eq!((grid[0], grid[1].round(), grid[2]), (1.0, 10.0, 100.0));
/// # Ok::<(), saturating_splines::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidParameter`](crate::Error::InvalidParameter) unless 0 < `low` ≤ `high` < ∞ and
/// `count` ≥ 1, and [`Error::TooLarge`](crate::Error::TooLarge) past [`MAX_PATH_POINTS`].
pub fn geometric_grid(low: f64, high: f64, count: usize) -> Result<Vec<f64>> {
    check_positive("low", low)?;
    check_parameter("high", "finite and at least `low`", high, high >= low)?;
    check_parameter("count", "at least 1", count as f64, count > 0)?;
    limits::check("the length of the grid", count, MAX_PATH_POINTS)?;
    let step = (high.ln() - low.ln()) / (count - 1).max(1) as f64;
    let inner = (0..count - 1).map(|index| (low * (step * index as f64).exp()).min(high));
    Ok(inner.chain([high]).collect())
}

/// Solutions along a sequence of budgets. It has at least one point.
///
/// If the work was stopped, the path ends early and its last certificate says why.
#[derive(Clone, Debug)]
pub struct Path<M = Model> {
    schema: Arc<Schema>,
    recipes: Vec<Recipe>,
    certificates: Vec<Certificate>,
    /// At each point, the [outputs](Fitter::outputs).
    solutions: Vec<Vec<Solution>>,
    join: fn(&[String], Vec<Model>) -> M,
    rows: Observations,
    /// Of the columns that any point uses.
    profiles: BTreeMap<usize, Profile>,
}

/// Where a feature first appears on a path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The name of the feature.
    pub name: String,
    /// The first point that uses it.
    pub point: usize,
    /// The budget at that point.
    pub tau: f64,
}

impl<M> Path<M> {
    /// The number of points.
    #[expect(clippy::len_without_is_empty, reason = "a path is never empty")]
    pub fn len(&self) -> usize {
        self.certificates.len()
    }

    /// Each point's budget, loss, duality gap and status.
    pub fn certificates(&self) -> &[Certificate] {
        &self.certificates
    }

    /// The model at one point. Its terms are centred and ranked on at most 4,096 of the training
    /// rows, which leaves its predictions as they are.
    ///
    /// # Panics
    /// If there is no such point.
    pub fn model(&self, point: usize) -> M {
        let profile = &|column| Cow::Borrowed(&self.profiles[&column]);
        let assembler =
            Assembler { schema: &self.schema, recipes: &self.recipes, rows: &self.rows, profile };
        let output = |solution| assembler.model(solution, self.certificates[point]);
        (self.join)(&self.rows.classes, self.solutions[point].iter().map(output).collect())
    }

    /// The [`model`](Self::model) at each point.
    pub fn models(&self) -> impl ExactSizeIterator<Item = M> {
        (0..self.len()).map(|point| self.model(point))
    }

    /// The [`model`](Self::model) at the last point.
    pub fn last(&self) -> M {
        self.model(self.len() - 1)
    }

    /// The model with the largest budget that is at most `tau`, if there is one. On a
    /// [certified path](super::Gam::certified_path) it is within ε of the optimum at `tau`.
    pub fn model_at(&self, tau: f64) -> Option<M> {
        let within = self.certificates.iter().enumerate().filter(|(_, point)| point.tau <= tau);
        within.max_by(|a, b| a.1.tau.total_cmp(&b.1.tau)).map(|(point, _)| self.model(point))
    }

    /// The features in the order in which they enter. Of those that enter at one point, the one
    /// that spends the most budget there comes first.
    pub fn entry_order(&self) -> Vec<Entry> {
        let (mut entries, mut seen) = (Vec::new(), vec![false; self.schema.inputs.len()]);
        for (point, solution) in self.solutions.iter().enumerate() {
            let mut terms: Vec<_> = solution[0].terms.iter().collect();
            terms.sort_by(|a, b| b.budget.total_cmp(&a.budget));
            for column in terms.iter().flat_map(|term| self.recipes[term.feature].columns()) {
                if !std::mem::replace(&mut seen[column], true) {
                    let name = self.schema.inputs[column].name.clone();
                    entries.push(Entry { name, point, tau: self.certificates[point].tau });
                }
            }
        }
        entries
    }

    pub(super) fn on_grid(
        design: &Design,
        fitter: &impl Fitter<Model = M>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut walk = Walk::new(design, fitter, monitor)?;
        match design.settings.budget.given() {
            Some(taus) => walk.visit_all(taus)?,
            None => walk.visit_until_overfitted()?,
        }
        Ok(walk.finish())
    }

    pub(super) fn certified<F: Fitter<Model = M>>(
        design: &Design,
        fitter: &F,
        monitor: &Monitor,
        max_tau: f64,
        epsilon: f64,
    ) -> Result<Self> {
        check_non_negative("max_tau", max_tau)?;
        check_positive("epsilon", epsilon)?;
        let mut walk = Walk::new(design, fitter, monitor)?;
        let check_length =
            |points| limits::check("the length of the path", points, MAX_PATH_POINTS);
        // A point covers a fall in the loss of at most ε, so the two ends can show at once that
        // the path is too long.
        if F::null_loss(&walk.solver) > epsilon * MAX_PATH_POINTS as f64 {
            let mut end = |tau| {
                let watcher = &mut |_: &Certificate| monitor.report(Stage::Fitting, 0, None, tau);
                F::solve(&mut walk.solver, tau, watcher)
            };
            let (first, last) = (end(0.0)?, end(max_tau)?);
            check_length(((first.loss - first.gap - last.loss) / epsilon) as usize)?;
        }
        let mut tau = 0.0;
        loop {
            check_length(walk.certificates.len() + 1)?;
            let step = walk.certificates.len();
            let watcher = &mut |_: &Certificate| monitor.report(Stage::Fitting, step, None, tau);
            let certificate = F::solve_within(&mut walk.solver, tau, 0.25 * epsilon, watcher)?;
            let certificate = walk.record(certificate)?;
            // A fixed solution's gap grows by λ for each unit of budget, and never past its loss.
            tau += (epsilon - certificate.gap) / certificate.lambda;
            let covered = tau >= max_tau || certificate.loss <= epsilon;
            if covered || certificate.status != Status::Converged || certificate.gap >= epsilon {
                return Ok(walk.finish());
            }
        }
    }
}

/// A path that is being fitted.
struct Walk<'a, F: Fitter> {
    design: &'a Design<'a>,
    fitter: &'a F,
    monitor: &'a Monitor,
    solver: F::Solver,
    approach: Approach,
    recipes: Vec<Recipe>,
    certificates: Vec<Certificate>,
    solutions: Vec<Vec<Solution>>,
}

impl<'a, F: Fitter> Walk<'a, F> {
    fn new(design: &'a Design, fitter: &'a F, monitor: &'a Monitor) -> Result<Self> {
        let Features { recipes, features } = fit::all_features(fitter, design, monitor)?;
        let solver = fitter.solver(features, &design.observations, design.settings.solver)?;
        let (certificates, solutions) = (Vec::new(), Vec::new());
        let approach = Approach::new(design);
        Ok(Self { design, fitter, monitor, solver, approach, recipes, certificates, solutions })
    }

    fn record(&mut self, mut certificate: Certificate) -> Result<Certificate> {
        // A point that needs no round of the solver has not asked the monitor.
        certificate.status = self.monitor.stopped().unwrap_or(certificate.status);
        self.certificates.push(certificate);
        self.solutions.push(F::outputs(F::solution(&self.solver)?));
        Ok(certificate)
    }

    fn visit(&mut self, tau: f64, steps: Option<usize>) -> Result<Certificate> {
        let step = self.certificates.len();
        let watcher = &mut |_: &Certificate| self.monitor.report(Stage::Fitting, step, steps, tau);
        let certificate = self.approach.solve::<F>(&mut self.solver, tau, watcher)?;
        self.record(certificate)
    }

    fn visit_all(&mut self, taus: &[f64]) -> Result<()> {
        for &tau in taus {
            if self.visit(tau, Some(taus.len()))?.status.is_interrupted() {
                break;
            }
        }
        Ok(())
    }

    fn visit_until_overfitted(&mut self) -> Result<()> {
        let n_rows = self.design.observations.effective_len();
        let scale = F::tau_scale(&self.solver);
        let first = FIRST_SHARE * scale;
        let (mut tau, mut least, mut best, mut size_at_best) = (0.0, f64::INFINITY, 0, 0);
        for point in 0..MAX_AUTOMATIC_POINTS {
            let Certificate { tau: reached, loss, status, .. } = self.visit(tau, None)?;
            // The outputs of a multiclass model sum to zero, so one of them is not free.
            let outputs = &self.solutions[point];
            let size = fit::size(&outputs[0]) * (outputs.len() - 1).max(1);
            let criterion = loss / (1.0 - size as f64 / n_rows).max(0.0).powi(2);
            if criterion < least {
                (least, best, size_at_best) = (criterion, point, size);
            }
            // Fine structure can need many knots before it helps at all. Below the scale, knots
            // are also too small to have spent the freedom that they count for.
            let has_grown = size as f64 >= (size_at_best as f64 + 10.0).max(50.0).min(0.5 * n_rows);
            let overfitted = tau >= scale && point >= best + POINTS_PAST_BEST && has_grown;
            let ended = matches!(status, Status::SlackBudget | Status::KnotLimit)
                || reached < tau
                || loss <= PERFECT_FIT * F::null_loss(&self.solver);
            tau = first.max(tau * GRID_RATIO);
            if overfitted || ended || status.is_interrupted() || !tau.is_finite() {
                break;
            }
        }
        Ok(())
    }

    fn finish(self) -> Path<F::Model> {
        let Self { design, fitter, solver, recipes, certificates, solutions, .. } = self;
        let schema = fitter.schema(design, F::null_loss(&solver));
        drop(solver);
        let rows = design.observations.subset(&spread_out(design.observations.len(), PROFILE_ROWS));
        let mut profiles = BTreeMap::new();
        for term in solutions.iter().flat_map(|solution| &solution[0].terms) {
            for column in recipes[term.feature].columns() {
                profiles.entry(column).or_insert_with(|| Profile::new(design, column, &rows));
            }
        }
        Path {
            schema: Arc::new(schema),
            recipes,
            certificates,
            solutions,
            join: F::model,
            rows,
            profiles,
        }
    }
}

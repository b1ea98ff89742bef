//! One fit from start to finish, for any kind of solver: tuning, the refit and the final solve.

mod approach;
mod grid;
mod refit;
mod scalar;
mod tune;

pub(super) use approach::Approach;
use grid::Spacing;
pub(super) use scalar::{Scalar, predict, size};
use tune::{Fold, Tuned};

use super::design::{Design, Recipe};
use super::model::{Model, Schema};
use super::pairs;
use super::sample::{Features, Reader};
use super::settings::{Budget, Refit};
use crate::cgm::{self, Certificate, Feature};
use crate::progress::Monitor;
use crate::target::Observations;
use crate::validation::{self, Score};
use crate::{Result, Stage, Status, Tuning, parallel};

/// Fits whose only use is to be scored or to set prices stop at this tolerance.
const ROUGH_TOLERANCE: f64 = 3e-2;
/// Or after this many rounds.
const ROUGH_ROUNDS: usize = 100;
/// The rounds that a tuned model's final fit may take after it is told to stop.
const GRACE_ROUNDS: usize = 15;

/// Asked once per round of a solver. It returns why to stop, if so.
pub(super) type Watcher<'a> = &'a mut dyn FnMut(&Certificate) -> Option<Status>;

/// A kind of problem, with a solver that can be moved from budget to budget and scored.
pub(super) trait Fitter: Sync {
    type Solver: Send;
    type Solution: Send + Sync;
    type Model;

    fn solver(
        &self,
        features: Vec<Feature>,
        rows: &Observations,
        settings: cgm::Settings,
    ) -> Result<Self::Solver>;

    /// A budget that buys a few rises as large as a typical residual of the constant model.
    fn tau_scale(solver: &Self::Solver) -> f64;

    /// The loss at budget 0.
    fn null_loss(solver: &Self::Solver) -> f64;

    /// Moves to the budget `tau`, from wherever the solver is.
    fn solve(solver: &mut Self::Solver, tau: f64, watcher: Watcher) -> Result<Certificate>;

    /// As [`solve`](Self::solve), down to an absolute `gap`.
    fn solve_within(
        solver: &mut Self::Solver,
        tau: f64,
        gap: f64,
        watcher: Watcher,
    ) -> Result<Certificate>;

    fn solution(solver: &Self::Solver) -> Result<Self::Solution>;

    /// One additive function for each prediction of a row. All have the same terms and budgets.
    fn outputs(solution: Self::Solution) -> Vec<cgm::Solution>;

    /// What the model of each output was trained on.
    fn schema(&self, design: &Design, null_loss: f64) -> Schema;

    /// The whole model, from the model of each output.
    fn model(classes: &[String], outputs: Vec<Model>) -> Self::Model;

    /// Each feature in use, with the budget that it spends.
    fn budgets(solution: &Self::Solution) -> Vec<(usize, f64)>;

    fn score(&self, solution: &Self::Solution, held_out: &mut Reader) -> Score;

    /// The solution's terms, if each row has one prediction.
    fn terms(_solution: &Self::Solution) -> &[cgm::Term] {
        &[]
    }

    /// What the solution leaves unexplained on these rows, if each has one prediction.
    fn slopes(&self, _solution: &Self::Solution, _rows: &mut Reader) -> Option<Slopes> {
        None
    }
}

/// The derivatives of the loss at a fit.
pub(super) struct Slopes {
    /// Each row's weighted derivative and curvature.
    pub(super) rows: Vec<[f64; 2]>,
    /// Where only noise is left, the variance of a sum of derivatives over its summed curvature.
    pub(super) dispersion: f64,
}

impl Slopes {
    pub(super) fn new(rows: Vec<[f64; 2]>, observations: &Observations) -> Self {
        let copies = observations.copies();
        let squares: f64 = rows.iter().zip(copies).map(|([g, _], copies)| g * g / copies).sum();
        Self { dispersion: squares / rows.iter().map(|[_, h]| h).sum::<f64>(), rows }
    }
}

/// By how many standard deviations a χ² exceeds that of noise, in Fisher's approximation.
pub(super) fn standardised(chi_squared: f64, freedom: f64) -> f64 {
    if freedom < 1.0 {
        return f64::NEG_INFINITY;
    }
    (2.0 * chi_squared.max(0.0)).sqrt() - (2.0 * freedom - 1.0).sqrt()
}

/// A solution on all the rows, and how it came about.
pub(super) struct Outcome<S> {
    /// What the solution's feature numbers stand for.
    pub(super) recipes: Vec<Recipe>,
    pub(super) solution: S,
    pub(super) certificate: Certificate,
    pub(super) null_loss: f64,
    pub(super) tuning: Option<Tuning>,
    pub(super) adaptive: bool,
}

/// What every step of one fit shares.
struct Job<'a, F> {
    fitter: &'a F,
    design: &'a Design<'a>,
    monitor: &'a Monitor,
}

/// Fits all the rows at the budget that the settings give, or else at a tuned one.
pub(super) fn fit<F: Fitter>(
    fitter: &F,
    design: &Design,
    monitor: &Monitor,
) -> Result<Outcome<F::Solution>> {
    let job = Job { fitter, design, monitor };
    let (tau, folds) = match design.settings.budget {
        Budget::Fixed(tau) => (tau, Vec::new()),
        _ => (0.0, design.settings.validation.folds(&design.observations)?),
    };
    if !folds.is_empty() {
        return job.tune_and_fit(folds);
    }
    let watcher = |_: &Certificate| monitor.report(Stage::Fitting, 0, Some(1), tau);
    job.solve(all_features(fitter, design, monitor)?, tau, design.settings.solver, watcher)
}

/// The features of all the rows for a fit that is not tuned, with those of any pairs to be found.
/// The search looks at the additive fit with the largest given budget, or else a tuned one.
pub(super) fn all_features<F: Fitter>(
    fitter: &F,
    design: &Design,
    monitor: &Monitor,
) -> Result<Features> {
    let job = Job { fitter, design, monitor };
    let features: Features = design.encode()?.into_iter().collect();
    if design.settings.interactions.searched == 0 {
        return Ok(features);
    }
    let tau = match design.settings.budget.given() {
        Some(taus) => taus.iter().copied().fold(0.0, f64::max),
        None => match design.settings.validation.folds(&design.observations)? {
            folds if folds.is_empty() => 0.0,
            folds => {
                job.tune(&job.prepare(folds)?.0, Stage::Searching, Spacing::Coarse)?.tuning.chosen()
            }
        },
    };
    let watcher = |_: &Certificate| monitor.report(Stage::Searching, 0, Some(1), tau);
    let additive = job.solve(features.clone(), tau, job.rough(), watcher)?;
    job.with_pairs(&features, &design.observations, &additive.solution)
}

/// One pass of tuning, and the features of all the rows to which its choice applies.
struct Round<F: Fitter> {
    features: Features,
    tuned: Tuned<F>,
}

impl<F: Fitter> Job<'_, F> {
    /// The folds, and the features of all the rows, from one sort of each column.
    fn prepare(&self, folds: Vec<validation::Fold>) -> Result<(Vec<Fold>, Features)> {
        let (design, sorted) = (self.design, self.design.sort()?);
        let folds = parallel::try_map(folds, |fold| Fold::new(design, &sorted, &fold))?;
        let features = design.encode_sorted(&sorted, &design.observations, None)?;
        Ok((folds, features.into_iter().collect()))
    }

    fn tune_and_fit(&self, folds: Vec<validation::Fold>) -> Result<Outcome<F::Solution>> {
        let settings = self.design.settings;
        let (mut folds, features) = self.prepare(folds)?;
        let refit = if settings.budget.given().is_some() { Refit::Never } else { settings.refit };
        let spacing = if matches!(refit, Refit::Always) { Spacing::Coarse } else { Spacing::Fine };
        let mut round = Round { tuned: self.tune(&folds, Stage::Tuning, spacing)?, features };
        if settings.interactions.searched > 0 {
            let mut revised = folds.clone();
            let add_pairs = |features: &_, rows: &_, fit: &_| self.with_pairs(features, rows, fit);
            let richer = self.revise(&round, &mut revised, Stage::Searching, spacing, add_pairs)?;
            if let Some(richer) = richer.filter(|richer| richer.tuned.beats(&round.tuned)) {
                (round, folds) = (richer, revised);
            }
        }
        let tuning = &round.tuned.tuning;
        let is_due = refit.is_due(tuning.best().features, self.design.columns.len());
        let refit = if is_due && tuning.chosen() > 0.0 { self.refit(&round, folds)? } else { None };
        Ok(Outcome { adaptive: refit.is_some(), ..self.finish(refit.unwrap_or(round))? })
    }

    /// Changes the features in the light of a round's fits, and tunes again. `None` if stopped.
    ///
    /// Each fold learns from its own fit alone: the full fit has seen the rows that it holds out.
    fn revise(
        &self,
        round: &Round<F>,
        folds: &mut [Fold],
        stage: Stage,
        spacing: Spacing,
        change: impl Fn(&Features, &Observations, &F::Solution) -> Result<Features> + Sync,
    ) -> Result<Option<Round<F>>> {
        if self.monitor.stopped().is_some() {
            return Ok(None);
        }
        let tune_folds = || {
            parallel::try_map(folds.iter_mut().zip(&round.tuned.solutions), |(fold, fit)| {
                change(&fold.features, &fold.train, fit).map(|changed| fold.features = changed)
            })?;
            // Spikes make the old budget a poor guide.
            let has_spikes = folds.iter().any(|fold| fold.features.has_spikes());
            self.tune(folds, stage, if has_spikes { Spacing::Fine } else { spacing })
        };
        let change_all = || {
            let (features, tau) = (round.features.clone(), round.tuned.tuning.chosen());
            let fit = self.solve(features, tau, self.rough(), |_| self.monitor.stopped())?;
            change(&round.features, &self.design.observations, &fit.solution)
        };
        let (features, tuned) = parallel::join(change_all, tune_folds);
        let revised = Round { features: features?, tuned: tuned? };
        Ok(self.monitor.stopped().is_none().then_some(revised))
    }

    /// Adds the features of the pairs that stand out in the residuals of `fit` on `rows`.
    fn with_pairs(
        &self,
        features: &Features,
        rows: &Observations,
        fit: &F::Solution,
    ) -> Result<Features> {
        let Some(slopes) = self.slopes(features, rows, fit) else { return Ok(features.clone()) };
        let mut used = F::budgets(fit);
        used.sort_by(|a, b| b.1.total_cmp(&a.1));
        let ranked: Vec<usize> = used.iter().map(|used| features.recipes[used.0].column).collect();
        let count = self.design.settings.interactions.searched;
        let found = pairs::search(self.design, rows, &slopes, &ranked, count);
        Ok(features.extended(pairs::encode(self.design, found, rows)?))
    }

    fn slopes(
        &self,
        features: &Features,
        rows: &Observations,
        fit: &F::Solution,
    ) -> Option<Slopes> {
        self.fitter.slopes(fit, &mut Reader::new(self.design, &features.recipes, rows))
    }

    /// The final fit of a tuned model. Stopping it at once would waste all the tuning.
    fn finish(&self, Round { features, tuned }: Round<F>) -> Result<Outcome<F::Solution>> {
        let tau = tuned.tuning.chosen();
        let watcher = |now: &Certificate| {
            let stop = self.monitor.report(Stage::Fitting, 0, Some(1), tau);
            stop.filter(|_| now.iterations >= GRACE_ROUNDS)
        };
        let mut outcome = self.solve(features, tau, self.design.settings.solver, watcher)?;
        outcome.certificate.status = self.monitor.stopped().unwrap_or(outcome.certificate.status);
        Ok(Outcome { tuning: Some(tuned.tuning), ..outcome })
    }

    /// Solves on all the rows.
    fn solve(
        &self,
        Features { recipes, features }: Features,
        tau: f64,
        settings: cgm::Settings,
        mut watcher: impl FnMut(&Certificate) -> Option<Status>,
    ) -> Result<Outcome<F::Solution>> {
        let mut solver = self.fitter.solver(features, &self.design.observations, settings)?;
        let null_loss = F::null_loss(&solver);
        let certificate = Approach::new(self.design).solve::<F>(&mut solver, tau, &mut watcher)?;
        let solution = F::solution(&solver)?;
        Ok(Outcome { recipes, solution, certificate, null_loss, tuning: None, adaptive: false })
    }

    fn rough(&self) -> cgm::Settings {
        rough(self.design.settings.solver)
    }
}

fn rough(mut settings: cgm::Settings) -> cgm::Settings {
    let default = cgm::Settings::default().tolerance;
    // A caller who tightens the tolerance tightens that of the folds with it.
    let scaled = (settings.tolerance * (ROUGH_TOLERANCE / default)).min(ROUGH_TOLERANCE);
    settings.max_iterations = settings.max_iterations.min(ROUGH_ROUNDS);
    settings.tolerance = settings.tolerance.max(scaled);
    settings
}

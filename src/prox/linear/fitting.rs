//! One call of the estimator: its checked input, and fits at given values of λ.

use std::collections::HashMap;
use std::sync::Arc;

use super::encoding::{Encoded, Fill};
use super::model::{Fit, Schema};
use super::{Linear, Model, Path, Penalty};
use crate::loss::Loss;
use crate::progress::Monitor;
use crate::prox::engine::{Engine, Layout};
use crate::table::Offsets;
use crate::target::Observations;
use crate::{Error, Result, Stage, Table, Target, robust};

const PATH_POINTS: usize = 100;
/// Rounds of fitting and measuring the residuals' spread, for a loss that takes its scale from it.
const PILOT_ROUNDS: usize = 4;

pub(super) struct Job<'a> {
    pub(super) settings: &'a Linear,
    pub(super) loss: Arc<dyn Loss>,
    pub(super) observations: Observations,
    pub(super) encoded: Encoded<'a>,
    pub(super) monitor: Monitor,
    layout: Layout,
    offsets: Offsets,
}

/// Where a fit stands in the work, for the progress callback.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) stage: Stage,
    pub(super) step: usize,
    pub(super) steps: Option<usize>,
}

impl Place {
    pub(super) const ONLY_FIT: Self = Self { stage: Stage::Fitting, step: 0, steps: Some(1) };
}

/// An engine on some of the rows.
pub(super) struct Fitter<'a> {
    job: &'a Job<'a>,
    rows: Option<&'a [u32]>,
    engine: Engine<'a>,
    fills: Vec<Fill>,
}

impl<'a> Job<'a> {
    pub(super) fn new(settings: &'a Linear, table: &'a Table, target: &Target) -> Result<Self> {
        Self::with_folds(settings, table, settings.observations(table, target)?, 0)
    }

    /// Fits at the λ that held-out rows choose.
    pub(super) fn tuned(settings: &'a Linear, table: &'a Table, target: &Target) -> Result<Model> {
        let observations = settings.observations(table, target)?;
        let folds = settings.validation.folds(&observations)?;
        Self::with_folds(settings, table, observations, folds.len())?.tune(&folds)
    }

    fn with_folds(
        settings: &'a Linear,
        table: &'a Table,
        observations: Observations,
        n_folds: usize,
    ) -> Result<Self> {
        let monitor = settings.watch.start();
        let encoded = Encoded::new(table, &observations, n_folds)?;
        let layout = settings.penalty.layout(&encoded.spans, &factors(settings, table)?)?;
        let (loss, offsets) = (settings.loss.clone(), table.offsets());
        let mut job = Self { settings, loss, observations, encoded, monitor, layout, offsets };
        if job.loss.with_spread(1.0).is_some() {
            job.loss = job.scaled_loss()?;
        }
        Ok(job)
    }

    /// The scaled lasso: a fit at the λ that noise of the current spread would reach gives the
    /// next spread.
    fn scaled_loss(&self) -> Result<Arc<dyn Loss>> {
        let (observations, spans) = (&self.observations, &self.encoded.spans);
        let (features, n_rows) = (self.encoded.features(None), observations.len());
        let weight = |row| observations.weight(row);
        let spread_about = |eta: Vec<f64>| {
            let offset =
                |row: usize| observations.offset.as_ref().map_or(0.0, |offset| offset[row]);
            let residual = |row: usize| observations.y[row] - offset(row) - eta[row];
            robust::spread((0..n_rows).map(|row| (residual(row), weight(row))))
        };
        let loss_for = |spread| self.loss.with_spread(spread).unwrap_or_else(|| self.loss.clone());
        let n = (0..n_rows).map(weight).sum::<f64>().max(n_rows as f64);
        let noise = (2.0 * (2.0 + self.encoded.n_features() as f64).ln() / n).sqrt();
        let layout = Penalty::Lasso.layout(spans, &vec![1.0; spans.len()])?;
        let mut spread = spread_about(vec![0.0; n_rows]);
        for step in 0..PILOT_ROUNDS {
            let (problem, fills) =
                self.encoded.problem(loss_for(spread), observations, None, true)?;
            let engine = Engine::new(problem, layout.clone())?;
            let place = Place { stage: Stage::Pilot, step, steps: Some(PILOT_ROUNDS) };
            let fit = Fitter { job: self, rows: None, engine, fills }.fit(noise * spread, place)?;
            spread = spread_about(fit.predict(&features, n_rows));
        }
        Ok(loss_for(spread))
    }

    /// A fitter on these of the observations, or on all.
    pub(super) fn fitter<'b>(&'b self, rows: Option<&'b [u32]>) -> Result<Fitter<'b>> {
        self.fitter_with(rows, self.layout.clone())
    }

    fn fitter_with<'b>(&'b self, rows: Option<&'b [u32]>, layout: Layout) -> Result<Fitter<'b>> {
        let subset = rows.map(|rows| self.observations.subset(rows));
        let observations = subset.as_ref().unwrap_or(&self.observations);
        let (problem, fills) = self.encoded.problem(
            self.loss.clone(),
            observations,
            rows,
            self.settings.standardize,
        )?;
        Ok(Fitter { job: self, rows, engine: Engine::new(problem, layout)?, fills })
    }

    pub(super) fn lambda_max(&self) -> Result<f64> {
        Ok(self.fitter(None)?.lambda_max())
    }

    pub(super) fn fit(&self, lambda: f64) -> Result<Model> {
        Ok(Model::new(self.schema(), self.fitter(None)?.fit(lambda, Place::ONLY_FIT)?, None))
    }

    pub(super) fn path(&self) -> Result<Path> {
        let mut fitter = self.fitter(None)?;
        let lambda_max = fitter.lambda_max();
        let grid = self.given_grid().unwrap_or_else(|| {
            let (top, depth) = (top_of_grid(lambda_max), fitter.depth());
            let at = |step| top * depth.powf(step as f64 / (PATH_POINTS - 1) as f64);
            (0..PATH_POINTS).map(at).collect()
        });
        let mut fits = Vec::new();
        for (step, &lambda) in grid.iter().enumerate() {
            let place = Place { stage: Stage::Fitting, step, steps: Some(grid.len()) };
            let fit = fitter.fit(lambda, place)?;
            // A path that is cut short ends on a point whose status says so.
            let cut = !fit.certificate.status.is_converged() && self.monitor.stopped().is_some();
            fits.push(fit);
            if cut {
                break;
            }
        }
        Ok(Path::new(self.schema(), fits, lambda_max))
    }

    pub(super) fn given_grid(&self) -> Option<Vec<f64>> {
        let mut grid = self.settings.grid.clone()?;
        grid.sort_by(|a, b| b.total_cmp(a));
        Some(grid)
    }

    pub(super) fn schema(&self) -> Schema {
        Schema {
            loss: self.loss.name(),
            link: self.loss.link(),
            penalty: self.settings.penalty.to_string(),
            classes: self.observations.classes.clone(),
            offsets: self.offsets,
            n_rows: self.observations.len(),
            inputs: self.encoded.inputs.clone(),
        }
    }
}

/// Where no feature has any pull, every λ gives the same model, and any grid will do.
pub(super) fn top_of_grid(lambda_max: f64) -> f64 {
    if lambda_max > 0.0 { lambda_max } else { 1.0 }
}

fn factors(settings: &Linear, table: &Table) -> Result<Vec<f64>> {
    let mut factors = vec![1.0; table.n_columns()];
    if !settings.factors.is_empty() {
        let positions: HashMap<&str, usize> = table.names().zip(0..).collect();
        for (name, factor) in &settings.factors {
            let unknown = || Error::UnknownColumn { column: name.clone() };
            factors[*positions.get(name.as_str()).ok_or_else(unknown)?] = *factor;
        }
    }
    Ok(factors)
}

impl Fitter<'_> {
    pub(super) fn lambda_max(&self) -> f64 {
        self.engine.lambda_max()
    }

    /// The share of λ_max at which the automatic path ends.
    pub(super) fn depth(&self) -> f64 {
        let is_wide = self.job.encoded.n_features() > self.job.observations.len();
        self.engine.imbalance() * if is_wide { 1e-2 } else { 1e-4 }
    }

    pub(super) fn fit(&mut self, lambda: f64, place: Place) -> Result<Fit> {
        let job = self.job;
        if lambda == 0.0 {
            // Without a penalty there is no dual ball, and every variable is a free one.
            let layout = Layout::new(0..job.encoded.n_features());
            return job.fitter_with(self.rows, layout)?.solve(lambda, place);
        }
        self.solve(lambda, place)
    }

    fn solve(&mut self, lambda: f64, place: Place) -> Result<Fit> {
        let mut stop = || self.job.monitor.report(place.stage, place.step, place.steps, lambda);
        let certificate = self.engine.solve(lambda, self.job.settings.limits, &mut stop)?;
        let (intercept, mut coefficients) = self.engine.coefficients();
        // In the model a missing number counts as 0, so its indicator takes over the fill.
        for &(feature, fill) in &self.fills {
            let Ok(at) = coefficients.binary_search_by_key(&feature, |&(j, _)| j) else { continue };
            let effect = coefficients[at].1 * fill;
            match coefficients.get_mut(at + 1) {
                Some((j, missing)) if *j == feature + 1 => *missing += effect,
                _ => coefficients.insert(at + 1, (feature + 1, effect)),
            }
        }
        if !intercept.is_finite() {
            return Err(Error::Overflow { what: "a coefficient".to_owned() });
        }
        Ok(Fit { intercept, coefficients, certificate })
    }
}

//! Choosing λ on held-out rows.

use std::borrow::Cow;

use super::Model;
use super::fitting::{Fitter, Job, Place, top_of_grid};
use super::model::Fit;
use crate::target::Observations;
use crate::validation::{Fold, Score};
use crate::{Result, Stage, Tuning, parallel};

const POINTS_PER_DECADE: f64 = 20.0;
/// The points that each fold solves between two looks at the curve.
const BATCH: usize = 10;
/// How far the grid may go past the automatic path's end while the score is still falling.
const EXTRA_DEPTH: f64 = 1e-4;

/// One path down the grid: a fold's, which keeps scores, or that of all the rows, which keeps fits.
struct Track<'a> {
    fitter: Fitter<'a>,
    held_out: Option<(Vec<Cow<'a, [f64]>>, Observations)>,
    scores: Vec<Score>,
    fits: Vec<Fit>,
}

impl Track<'_> {
    fn len(&self) -> usize {
        self.scores.len() + self.fits.len()
    }

    /// Solves the rest of `grid`. After a stop it only makes sure of having one point.
    fn extend(&mut self, job: &Job, grid: &[f64], steps: Option<usize>) -> Result<()> {
        for (step, &lambda) in grid.iter().enumerate().skip(self.len()) {
            let fit = self.fitter.fit(lambda, Place { stage: Stage::Tuning, step, steps })?;
            if step > 0 && job.monitor.stopped().is_some() {
                break;
            }
            let Some((features, held_out)) = &self.held_out else {
                self.fits.push(fit);
                continue;
            };
            let eta = fit.predict(features, held_out.len());
            let (size, features) = (fit.coefficients.len(), fit.inputs(&job.encoded.spans).len());
            self.scores.push(Score::new(&*job.loss, eta, held_out).with_size(size, features));
        }
        Ok(())
    }
}

impl Job<'_> {
    /// The fit to all the rows goes down the grid beside the folds, so that a model is at hand
    /// whenever the work is stopped.
    pub(super) fn tune(&self, folds: &[Fold]) -> Result<Model> {
        let given = self.given_grid();
        if folds.is_empty() {
            return self.fit(given.map_or(1.0, |grid| grid[0]));
        }
        let mut tracks =
            parallel::try_map([None].into_iter().chain(folds.iter().map(Some)), |fold| {
                let fitter = self.fitter(fold.map(|fold| &*fold.train))?;
                let held_out = fold.map(|fold| {
                    (self.encoded.features(Some(&fold.test)), self.observations.subset(&fold.test))
                });
                Ok(Track { fitter, held_out, scores: Vec::new(), fits: Vec::new() })
            })?;
        // Starting above every fold's λ_max lets the constant model compete.
        let top =
            top_of_grid(tracks.iter().map(|track| track.fitter.lambda_max()).fold(0.0, f64::max));
        let end = top * tracks[0].fitter.depth();

        let steps = given.as_ref().map(Vec::len);
        let mut grid = given.unwrap_or_default();
        let tuning = loop {
            if steps.is_none() {
                let at = |step| top * 0.1_f64.powf(step as f64 / POINTS_PER_DECADE);
                grid.extend((grid.len()..grid.len() + BATCH).map(at));
            }
            parallel::try_map(&mut tracks, |track| track.extend(self, &grid, steps))?;
            grid.truncate(tracks.iter().map(Track::len).min().unwrap_or(0));
            let scores: Vec<&[Score]> = tracks[1..].iter().map(|track| &*track.scores).collect();
            let tuning = Tuning::new(&grid, &scores, self.settings.validation.choice);
            if steps.is_some() || self.monitor.stopped().is_some() || is_long_enough(&tuning, end) {
                break tuning;
            }
        };

        let (chosen, stopped) = (tuning.chosen(), self.monitor.stopped());
        let nearest = grid.iter().rposition(|&lambda| lambda >= chosen).unwrap_or(0);
        let mut fit = tracks[0].fits.swap_remove(nearest);
        match stopped {
            Some(status) => fit.certificate.status = status,
            None if grid[nearest] != chosen => {
                fit = tracks[0].fitter.fit(chosen, Place::ONLY_FIT)?
            }
            None => {}
        }
        Ok(Model::new(self.schema(), fit, Some(tuning)))
    }
}

/// Whether the score has clearly turned, or the grid is past `end` and the score no longer falls.
fn is_long_enough(tuning: &Tuning, end: f64) -> bool {
    let (points, best) = (tuning.points(), tuning.best());
    let (last, earlier) = (points[points.len() - 1], points[points.len() - BATCH]);
    let has_turned = points.len() > tuning.best_index() + BATCH
        && last.score > earlier.score
        && last.score > best.score + 2.0 * best.standard_error;
    let is_falling = last.score == best.score && last.score < (1.0 - 1e-3) * earlier.score;
    has_turned || last.parameter <= if is_falling { EXTRA_DEPTH * end } else { end }
}

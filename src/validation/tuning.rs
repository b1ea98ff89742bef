//! The tuning curve: held-out scores along a grid, and the points chosen from it.

use super::Choice;
use crate::loss::Loss;
use crate::target::Observations;

/// One fold's weighted mean score at one point of the grid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Score {
    pub(crate) mean: f64,
    /// The total weight of the held-out rows.
    pub(crate) weight: f64,
    /// The standard error over rows, for when there is no other fold to compare with.
    pub(crate) error: f64,
    /// The knots, levels or coefficients of the fold's model.
    pub(crate) size: usize,
    /// The features of the fold's model.
    pub(crate) features: usize,
}

impl Score {
    /// From each held-out row's score.
    pub(crate) fn from_rows(scores: &[f64], held_out: &Observations) -> Self {
        let rows = scores.iter().enumerate().map(|(row, &score)| (score, held_out.weight(row)));
        let weight = rows.clone().map(|(_, weight)| weight).sum();
        let (mean, error) = mean_and_error(rows);
        Self { mean, weight, error, size: 0, features: 0 }
    }

    /// From the held-out rows' predictions, to which it adds their offset.
    pub(crate) fn new(loss: &dyn Loss, mut eta: Vec<f64>, held_out: &Observations) -> Self {
        for (row, (eta, &y)) in eta.iter_mut().zip(&held_out.y).enumerate() {
            *eta = loss.score(*eta + held_out.offset(row), y);
        }
        Self::from_rows(&eta, held_out)
    }

    pub(crate) fn with_size(self, size: usize, features: usize) -> Self {
        Self { size, features, ..self }
    }
}

/// The weighted mean of (value, weight) pairs and its standard error. Whatever overflows
/// becomes `f64::MAX`, which loses every comparison and can be saved.
pub(crate) fn mean_and_error(values: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let (count, total) = values.clone().fold((0_usize, 0.0), |(n, sum), (_, w)| (n + 1, sum + w));
    let mean = values.clone().map(|(value, weight)| value * weight).sum::<f64>() / total;
    let squares: f64 = values.map(|(value, weight)| weight * (value - mean).powi(2)).sum();
    let error = (squares / total / count.saturating_sub(1).max(1) as f64).sqrt();
    (mean.min(f64::MAX), error.min(f64::MAX))
}

/// One point of a tuning curve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct TuningPoint {
    /// The budget τ or the penalty λ.
    pub parameter: f64,
    /// The weighted mean of [`Loss::score`] over the held-out rows. Lower is better.
    pub score: f64,
    /// The standard error of `score`: across the folds, or across the rows of a single one.
    pub standard_error: f64,
    /// The mean number of knots, levels or coefficients in the folds' models.
    pub size: f64,
    /// The mean number of features in the folds' models.
    pub features: f64,
}

/// Held-out scores along a grid, from the simplest model to the richest, and the choice made.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tuning {
    points: Vec<TuningPoint>,
    folds: usize,
    choice: Choice,
    chosen: f64,
}

impl Tuning {
    /// `scores[fold][point]` is the score at `grid[point]`; a fold may have more, but not fewer.
    /// The grid starts at the simplest model. There is at least one point and one fold.
    pub(crate) fn new(grid: &[f64], scores: &[impl AsRef<[Score]>], choice: Choice) -> Self {
        let folds = scores.len();
        let point = |(index, &parameter): (usize, &f64)| {
            let at = scores.iter().map(move |fold| fold.as_ref()[index]);
            let (score, across_folds) = mean_and_error(at.clone().map(|s| (s.mean, s.weight)));
            let mean = |count: fn(Score) -> usize| {
                at.clone().map(count).sum::<usize>() as f64 / folds as f64
            };
            let across_rows = scores[0].as_ref()[index].error;
            let standard_error = if folds == 1 { across_rows } else { across_folds };
            let (size, features) = (mean(|s| s.size), mean(|s| s.features));
            TuningPoint { parameter, score, standard_error, size, features }
        };
        let points = grid.iter().enumerate().map(point).collect();
        let mut tuning = Self { points, folds, choice, chosen: 0.0 };
        tuning.chosen = match choice {
            Choice::Best => tuning.best().parameter,
            Choice::OneStandardError => tuning.one_standard_error().parameter,
            Choice::MeanOfFolds => {
                let own_best =
                    |fold: &[Score]| grid[first_lowest(fold[..grid.len()].iter().map(|s| s.mean))];
                scores.iter().map(|fold| own_best(fold.as_ref())).sum::<f64>() / folds as f64
            }
        };
        tuning
    }

    /// The curve, from the simplest model to the richest. It is never empty.
    pub fn points(&self) -> &[TuningPoint] {
        &self.points
    }

    /// The number of folds or repeats.
    pub fn folds(&self) -> usize {
        self.folds
    }

    /// The point with the lowest score; of equal ones, the simplest.
    pub fn best(&self) -> &TuningPoint {
        &self.points[self.best_index()]
    }

    pub(crate) fn best_index(&self) -> usize {
        first_lowest(self.points.iter().map(|point| point.score))
    }

    /// The simplest point whose score is within one standard error of the lowest.
    pub fn one_standard_error(&self) -> &TuningPoint {
        let best = self.best();
        self.points.iter().find(|p| p.score <= best.score + best.standard_error).unwrap_or(best)
    }

    /// The rule that chose.
    pub fn choice(&self) -> Choice {
        self.choice
    }

    /// The τ or λ that it chose.
    pub fn chosen(&self) -> f64 {
        self.chosen
    }

    /// Checks a loaded curve.
    #[cfg(feature = "serde")]
    pub(crate) fn validate(&self) -> Result<(), String> {
        let sound = |p: &TuningPoint| p.parameter >= 0.0 && p.standard_error >= 0.0;
        if self.points.is_empty() || !self.points.iter().all(sound) {
            return Err("the tuning curve is empty, or has a negative parameter or error".into());
        }
        Ok(())
    }
}

fn first_lowest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_picks_its_point() {
        let fold =
            |means: [f64; 4]| means.map(|mean| Score { mean, weight: 1.0, ..Score::default() });
        let scores = [fold([9.0, 3.0, 1.0, 4.0]), fold([9.0, 2.5, 3.0, 2.0])];
        let tuning = |choice| Tuning::new(&[0.0, 1.0, 2.0, 4.0], &scores, choice);
        let best = *tuning(Choice::Best).best();
        assert_eq!((best.parameter, best.score, best.standard_error), (2.0, 2.0, 1.0));
        assert_eq!(tuning(Choice::OneStandardError).chosen(), 1.0);
        assert_eq!(tuning(Choice::MeanOfFolds).chosen(), 3.0);
    }
}

//! How well a model predicts the test rows.

use anyhow::{Context, Result, bail, ensure};
use saturating_splines::nalgebra::DMatrix;

use super::dataset::{Dataset, Outcome};
use super::{LossName, LossOptions, pick};

/// Named means over the test rows, weighted if the rows are.
pub type Scores = Vec<(&'static str, f64)>;

impl Dataset<'_> {
    /// The scores of the test rows' predictions `eta`, on the link scale.
    pub fn score(&self, eta: &[f64], classes: &[String], options: &LossOptions) -> Result<Scores> {
        let loss = options.build()?;
        let y = match &self.outcome {
            Outcome::Numbers(values) => pick(values, &self.split.test),
            Outcome::Labels(_) => self.class_indices(classes)?.iter().map(|&i| i as f64).collect(),
        };
        let mean = |score: &dyn Fn(f64, f64) -> f64| self.test_mean(|i| score(eta[i], y[i]));
        let mean_loss = mean(&|eta, y| loss.value(eta, y))?;
        if !classes.is_empty() {
            let error_rate = mean(&|eta, y| f64::from((eta > 0.0) != (y == 1.0)))?;
            return Ok(class_scores(mean_loss, error_rate));
        }
        let rmse = mean(&|eta, y| (loss.link().inverse(eta) - y).powi(2))?.sqrt();
        let deviance =
            (options.loss != LossName::PseudoHuber).then_some(("deviance", 2.0 * mean_loss));
        Ok([("rmse", rmse)].into_iter().chain(deviance).collect())
    }

    /// [`Self::score`], with one column of `eta` per class.
    pub fn score_multiclass(&self, eta: &DMatrix<f64>, classes: &[String]) -> Result<Scores> {
        let truth = self.class_indices(classes)?;
        let log_loss = self.test_mean(|i| {
            let top = eta.row(i).max();
            eta.row(i).map(|eta| (eta - top).exp()).sum().ln() + top - eta[(i, truth[i])]
        })?;
        let error_rate =
            self.test_mean(|i| f64::from(eta.row(i).transpose().imax() != truth[i]))?;
        Ok(class_scores(log_loss, error_rate))
    }

    /// The position among `classes` of each test row's label.
    fn class_indices(&self, classes: &[String]) -> Result<Vec<usize>> {
        let Outcome::Labels(labels) = &self.outcome else { bail!("the target has no classes") };
        let index = |&row: &usize| {
            classes.iter().position(|class| *class == labels[row]).with_context(|| {
                let (label, line) = (&labels[row], self.sheet.line(row));
                format!("the class `{label}` on line {line} is not among the training rows")
            })
        };
        self.split.test.iter().map(index).collect()
    }

    /// The weighted mean of `score` over the positions of the test rows.
    fn test_mean(&self, score: impl Fn(usize) -> f64) -> Result<f64> {
        let (mut sum, mut total) = (0.0, 0.0);
        for (position, &row) in self.split.test.iter().enumerate() {
            let weight = self.weights.as_ref().map_or(1.0, |weights| weights[row]);
            ensure!(weight >= 0.0, "the weight on line {} is negative", self.sheet.line(row));
            if weight > 0.0 {
                let score = score(position);
                ensure!(
                    score.is_finite(),
                    "the score on line {} is not finite",
                    self.sheet.line(row)
                );
                (sum, total) = (sum + weight * score, total + weight);
            }
        }
        ensure!(total > 0.0, "no test row has a positive weight");
        Ok(sum / total)
    }
}

fn class_scores(log_loss: f64, error_rate: f64) -> Scores {
    vec![("log_loss", log_loss), ("error_rate", error_rate), ("deviance", 2.0 * log_loss)]
}

//! How well a model predicts the test rows.

use anyhow::{Context, Result, ensure};
use saturating_splines::gam::Model;
use saturating_splines::loss::Loss;

use crate::common::{pick, warn_of_unseen};
use crate::dataset::{Dataset, Outcome};

/// Named means over the test rows, weighted if the rows are.
pub type Scores = Vec<(&'static str, f64)>;

impl Dataset<'_> {
    /// `deviance` is the loss to report as such, if it is one.
    pub fn score(&self, model: &Model, deviance: Option<&dyn Loss>) -> Result<Scores> {
        let rows = &self.split.test;
        let table = self.features.table(rows);
        let eta = model.predict_link(&table).map_err(|error| self.sheet.locate(error, rows))?;
        warn_of_unseen(&model.unseen_levels(&table)?);
        let y = match &self.outcome {
            Outcome::Numbers(values) => pick(values, rows),
            Outcome::Labels(labels) => {
                self.class_indices(labels, model.classes())?.into_iter().map(|i| i as f64).collect()
            }
        };
        let mean = |score: &dyn Fn(f64, f64) -> f64| self.test_mean(|i| score(eta[i], y[i]));
        let half_deviance = deviance.map(|loss| mean(&|eta, y| loss.value(eta, y))).transpose()?;

        let mut scores = Scores::new();
        if model.classes().is_empty() {
            let squared_error = mean(&|eta, y| (model.link().inverse(eta) - y).powi(2))?;
            scores.push(("rmse", squared_error.sqrt()));
        } else {
            scores.extend(half_deviance.map(|loss| ("log_loss", loss)));
            scores.push(("error_rate", mean(&|eta, y| f64::from((eta > 0.0) != (y == 1.0)))?));
        }
        scores.extend(half_deviance.map(|loss| ("deviance", 2.0 * loss)));
        Ok(scores)
    }

    /// The position among `classes` of each test row's label.
    fn class_indices(&self, labels: &[String], classes: &[String]) -> Result<Vec<usize>> {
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

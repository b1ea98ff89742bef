//! The fitted multiclass model.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Multinomial, refuse_offsets};
use crate::cgm::{Certificate, Solution};
use crate::error::check_length;
use crate::gam::design::Design;
use crate::gam::fit::{Fitter, Outcome};
use crate::gam::model::Assembler;
use crate::gam::profile::Profile;
use crate::gam::{Contributions, Input, Model, Row, Unseen};
use crate::loss::math;
use crate::{AsTable, Result, Tuning, parallel, simd};

/// A fitted model of two or more classes: one additive score per class, whose softmax gives the
/// probabilities. Whatever comes per class is in the order of [`classes`](Self::classes).
#[derive(Clone, Debug, PartialEq)]
pub struct MulticlassModel {
    pub(super) classes: Vec<String>,
    pub(super) scores: Vec<Model>,
    pub(super) tuning: Option<Tuning>,
    pub(super) adaptive: bool,
}

impl MulticlassModel {
    pub(super) fn from_outcome(design: &Design, outcome: Outcome<Vec<Solution>>) -> Self {
        let Outcome { recipes, solution, certificate, null_loss, tuning, adaptive } = outcome;
        let schema = &Arc::new(Multinomial.schema(design, null_loss));
        let rows = &design.observations;
        let used: BTreeSet<usize> =
            solution[0].terms.iter().map(|term| recipes[term.feature].column).collect();
        let profiles = parallel::map(used, |column| (column, Profile::new(design, column, rows)));
        let profiles: BTreeMap<usize, Profile> = profiles.into_iter().collect();
        let profile = &|column| Cow::Borrowed(&profiles[&column]);
        let assembler = Assembler { schema, recipes: &recipes, rows, profile };
        let scores = solution.iter().map(|class| assembler.model(class, certificate)).collect();
        Self { classes: rows.classes.clone(), scores, tuning, adaptive }
    }

    /// The class labels, in the order that [`Target`](crate::Target) documents.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Each class's score, as a model with the identity link. They have the same terms and knots,
    /// and sum to zero. The difference of two is the log odds of one class against the other.
    pub fn scores(&self) -> &[Model] {
        &self.scores
    }

    /// Predicts the probabilities: one row for each of `x`, and one column per class.
    ///
    /// # Errors
    /// As for [`Model::predict`].
    pub fn predict(&self, x: &(impl AsTable + ?Sized)) -> Result<DMatrix<f64>> {
        let mut predictions = self.predict_link(x)?;
        let n_rows = predictions.nrows();
        let (mut tops, mut sums) = (vec![0.0; n_rows], vec![0.0; n_rows]);
        softmax(predictions.as_mut_slice(), &mut tops, &mut sums);
        Ok(predictions)
    }

    /// Predicts the [`scores`](Self::scores): one row for each of `x`, and one column per class.
    ///
    /// # Errors
    /// As for [`Model::predict`].
    pub fn predict_link(&self, x: &(impl AsTable + ?Sized)) -> Result<DMatrix<f64>> {
        let table = x.as_table();
        refuse_offsets(&table)?;
        let mut by_class = Vec::with_capacity(table.n_rows() * self.scores.len());
        for score in &self.scores {
            by_class.append(&mut score.predict_link(&*table)?);
        }
        Ok(DMatrix::from_vec(table.n_rows(), self.scores.len(), by_class))
    }

    /// Predicts each row's most probable class; of equally probable ones, the first.
    ///
    /// # Errors
    /// As for [`Model::predict`].
    pub fn predict_class(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<&str>> {
        let eta = self.predict_link(x)?;
        let best = |row: usize| {
            let better =
                |best, class| if eta[(row, class)] > eta[(row, best)] { class } else { best };
            self.classes[(1..eta.ncols()).fold(0, better)].as_str()
        };
        Ok((0..eta.nrows()).map(best).collect())
    }

    /// Writes one row's `probabilities` without allocating, with the bits of
    /// [`predict`](Self::predict).
    ///
    /// # Errors
    /// As for [`Model::predict_row`], and
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch) unless there is one place per class.
    pub fn predict_row<'r>(
        &self,
        row: impl Into<Row<'r>>,
        probabilities: &mut [f64],
    ) -> Result<()> {
        check_length("the list of probabilities", self.classes.len(), probabilities.len())?;
        let row = row.into();
        for (eta, score) in probabilities.iter_mut().zip(&self.scores) {
            *eta = score.predict_row_link(row)?;
        }
        softmax(probabilities, &mut [0.0], &mut [0.0]);
        Ok(())
    }

    /// Splits each class's score into what the intercept and each term add.
    ///
    /// # Errors
    /// As for [`Model::predict`].
    pub fn contributions(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<Contributions>> {
        let table = x.as_table();
        refuse_offsets(&table)?;
        self.scores.iter().map(|score| score.contributions(&*table)).collect()
    }

    /// The levels in `x` that training did not see. They add zero to every score.
    ///
    /// # Errors
    /// As for [`Model::unseen_levels`].
    pub fn unseen_levels(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<Unseen>> {
        self.first().unseen_levels(x)
    }

    /// Each selected feature, in the order of the columns, with the root mean square of its
    /// [`importance`](crate::gam::Term::importance) over the classes.
    pub fn importances(&self) -> Vec<(&str, f64)> {
        let importance = |term: usize| {
            let squares = self.scores.iter().map(|score| score.terms()[term].importance().powi(2));
            (squares.sum::<f64>() / self.scores.len() as f64).sqrt()
        };
        let terms = self.first().terms().iter().enumerate();
        terms.map(|(index, term)| (term.name(), importance(index))).collect()
    }

    /// The number of knots and of levels with an effect. One that the classes share counts once.
    pub fn n_knots(&self) -> usize {
        let size = |term: usize| self.scores.iter().map(|score| score.terms()[term].size()).max();
        (0..self.first().terms().len()).filter_map(size).sum()
    }

    /// Every column of the training table, in order.
    pub fn inputs(&self) -> &[Input] {
        self.first().inputs()
    }

    /// The names of the features that the model uses, in the order of their columns.
    pub fn selected(&self) -> Vec<&str> {
        self.first().selected()
    }

    /// The names of the features that the model does not use, in the order of their columns.
    pub fn left_out(&self) -> Vec<&str> {
        self.first().left_out()
    }

    /// The budget, the summed training loss, the duality gap, and why the solver stopped.
    ///
    /// After an adaptive refit they belong to the refit's problem, with its own prices.
    pub fn certificate(&self) -> &Certificate {
        self.first().certificate()
    }

    /// The summed training loss at budget 0.
    pub fn null_loss(&self) -> f64 {
        self.first().null_loss()
    }

    /// The held-out log losses from which the budget was chosen, unless it was given.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    /// Whether the model comes from the [adaptive refit](crate::gam::Gam::adaptive).
    pub fn is_adaptive(&self) -> bool {
        self.adaptive
    }

    /// The number of training rows with a positive weight.
    pub fn n_rows(&self) -> usize {
        self.first().n_rows()
    }

    /// Attaches text that is saved with the model.
    pub fn set_note(&mut self, key: impl Into<String>, text: impl Into<String>) {
        self.scores[0].set_note(key, text);
    }

    /// The text that [`set_note`](Self::set_note) attached under this key.
    pub fn note(&self, key: &str) -> Option<&str> {
        self.first().note(key)
    }

    /// It stands for all the scores in whatever they share.
    fn first(&self) -> &Model {
        &self.scores[0]
    }
}

/// Turns scores, one class after another, into probabilities. The buffers have one entry per row.
fn softmax(scores: &mut [f64], tops: &mut [f64], sums: &mut [f64]) {
    let n_rows = tops.len().max(1);
    tops.fill(f64::MIN);
    sums.fill(0.0);
    simd::vectorized(
        #[inline(always)]
        || {
            for class in scores.chunks_exact(n_rows) {
                tops.iter_mut().zip(class).for_each(|(top, &eta)| *top = top.max(eta));
            }
            for class in scores.chunks_exact_mut(n_rows) {
                class.iter_mut().zip(&*tops).for_each(|(eta, top)| *eta = math::exp(*eta - top));
                simd::axpy(1.0, class, sums);
            }
            for class in scores.chunks_exact_mut(n_rows) {
                class.iter_mut().zip(&*sums).for_each(|(odds, sum)| *odds /= sum);
            }
        },
    );
}

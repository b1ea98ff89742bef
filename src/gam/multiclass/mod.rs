//! Additive models for any number of classes, whose knots all classes share.

mod fitter;
mod model;
#[cfg(feature = "serde")]
mod saved;

pub use model::MulticlassModel;

use super::design::Design;
use super::settings::{Refit, Settings, in_column};
use super::{Gam, Path, Scaling, fit};
use crate::cgm::vector::Solver;
use crate::progress::Monitor;
use crate::table::Values;
use crate::target::Observations;
use crate::{AsTable, Error, Result, Table, Target};

/// The loss of [`Gam::multiclass`]: minus the logarithm of the probability of a row's class.
///
/// It is no [`Loss`](crate::loss::Loss), since it takes one score per class.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Multinomial;

impl Gam<Multinomial> {
    /// An estimator for two or more classes.
    ///
    /// It fits one score per class, whose softmax gives the probabilities. A knot has one weight
    /// per class and spends its price times their Euclidean norm, so a knot or a feature is used
    /// by all classes or by none. With two classes the fit at τ is the logistic one at τ·√2.
    ///
    /// Two defaults differ when `fit` chooses the budget. The [`adaptive`](Self::adaptive) refit
    /// runs only if tuning leaves out most columns. And knots are priced by [`Scaling::Range`]
    /// unless a column has a value over three interquartile ranges beyond its quartiles.
    ///
    /// ```
    /// use saturating_splines::{Target, gam::Gam};
    ///
    /// let celsius: Vec<f64> = (-50..150).map(f64::from).collect();
    /// let phase = |&t: &f64| if t < 0.0 { "ice" } else if t < 100.0 { "water" } else { "steam" };
    /// let model = Gam::multiclass().fit(&celsius, Target::labels(celsius.iter().map(phase)))?;
    /// assert_eq!(model.classes(), ["ice", "steam", "water"]);
    /// assert_eq!(model.predict_class(&[-20.0, 40.0, 500.0])?, ["ice", "water", "steam"]);
    /// # Ok::<(), saturating_splines::Error>(())
    /// ```
    pub fn multiclass() -> Self {
        Self {
            loss: Multinomial,
            settings: Settings { refit: Refit::IfSparse, ..Settings::default() },
        }
    }

    /// Fits a model to all the rows, at the given budget or else at a tuned one.
    ///
    /// Each distinct label or number of the target is a class; [`Target`] gives their order.
    ///
    /// # Errors
    /// An [`Error`] that names the setting, column or row at fault, or a class that is too rare
    /// for the folds. [`Error::Unsupported`] for an offset, a degree above 1, tails that are not
    /// flat, or a shape. Stopping early is no error: see [`MulticlassModel::certificate`].
    pub fn fit<'t>(
        &self,
        x: &(impl AsTable + ?Sized),
        y: impl Into<Target<'t>>,
    ) -> Result<MulticlassModel> {
        self.run(&x.as_table(), &y.into(), |design, fitter, monitor| {
            // Quantile prices are lowest at the centre of bell-shaped features, which overfits.
            let is_open = self.settings.scaling.is_none() && self.settings.budget.given().is_none();
            if is_open && !design.has_long_tails()? {
                design.scaling = Scaling::Range;
            }
            Ok(MulticlassModel::from_outcome(design, fit::fit(fitter, design, monitor)?))
        })
    }

    /// Fits each budget of the [`grid`](Self::grid) in turn, or of an automatic one, each from the
    /// solution before.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn path<'t>(
        &self,
        x: &(impl AsTable + ?Sized),
        y: impl Into<Target<'t>>,
    ) -> Result<Path<MulticlassModel>> {
        self.run(&x.as_table(), &y.into(), |design, fitter, monitor| {
            Path::on_grid(design, fitter, monitor)
        })
    }

    /// Fits a path whose summed loss is within `epsilon` of the optimum at *every* budget from 0
    /// to `max_tau`. See [`Path::model_at`].
    ///
    /// # Errors
    /// As for `fit`, and [`Error::TooLarge`] if `epsilon` is so small that the path needs over
    /// [`MAX_PATH_POINTS`](crate::limits::MAX_PATH_POINTS).
    pub fn certified_path<'t>(
        &self,
        x: &(impl AsTable + ?Sized),
        y: impl Into<Target<'t>>,
        max_tau: f64,
        epsilon: f64,
    ) -> Result<Path<MulticlassModel>> {
        self.run(&x.as_table(), &y.into(), |design, fitter, monitor| {
            Path::certified(design, fitter, monitor, max_tau, epsilon)
        })
    }

    /// Checks the input, for `work` to use.
    fn run<R>(
        &self,
        table: &Table,
        target: &Target,
        work: impl FnOnce(&mut Design, &Multinomial, &Monitor) -> Result<R>,
    ) -> Result<R> {
        let monitor = self.settings.watch.start();
        refuse_offsets(table)?;
        let mut design =
            Design::new(table, Observations::multiclass(table, target)?, &self.settings)?;
        for (column, settings) in table.columns().iter().zip(&design.columns) {
            if let Values::Numeric(_) = column.values {
                Solver::check_basis(settings.basis)
                    .map_err(|error| in_column(error, &column.label()))?;
            }
        }
        work(&mut design, &self.loss, &monitor)
    }
}

/// One number added to every class's score would change nothing, and so is surely a mistake.
fn refuse_offsets(table: &Table) -> Result<()> {
    let offsets = table.offsets();
    if offsets.offset || offsets.exposure {
        let what = "an offset or an exposure in a multiclass model".into();
        return Err(Error::Unsupported { what });
    }
    Ok(())
}

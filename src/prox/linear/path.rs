//! Linear models along a grid of λ.

use super::model::{Fit, Schema};
use super::{Certificate, Model};

/// Fits along a grid, from the largest λ down. It is never empty.
///
/// After a time limit or a cancellation, it ends on the fit that was cut short.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub(super) schema: Schema,
    pub(super) fits: Vec<Fit>,
    lambda_max: f64,
}

impl Path {
    pub(super) fn new(schema: Schema, fits: Vec<Fit>, lambda_max: f64) -> Self {
        Self { schema, fits, lambda_max }
    }

    /// See [`Linear::lambda_max`](super::Linear::lambda_max).
    pub fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// Each point's λ, loss, gap and status.
    pub fn certificates(&self) -> impl ExactSizeIterator<Item = &Certificate> {
        self.fits.iter().map(|fit| &fit.certificate)
    }

    /// The model at one point, or `None` past the last.
    pub fn model(&self, index: usize) -> Option<Model> {
        self.fits.get(index).map(|fit| self.with_schema(fit))
    }

    /// The model at each point.
    pub fn models(&self) -> impl ExactSizeIterator<Item = Model> + DoubleEndedIterator {
        self.fits.iter().map(|fit| self.with_schema(fit))
    }

    fn with_schema(&self, fit: &Fit) -> Model {
        Model::new(self.schema.clone(), fit.clone(), None)
    }
}

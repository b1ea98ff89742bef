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
    certificates: Vec<Certificate>,
    lambda_max: f64,
}

impl Path {
    pub(super) fn new(schema: Schema, fits: Vec<Fit>, lambda_max: f64) -> Self {
        Self {
            certificates: fits.iter().map(|fit| fit.certificate).collect(),
            schema,
            fits,
            lambda_max,
        }
    }

    /// See [`Linear::lambda_max`](super::Linear::lambda_max).
    pub fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// The number of points.
    #[expect(clippy::len_without_is_empty, reason = "a path is never empty")]
    pub fn len(&self) -> usize {
        self.fits.len()
    }

    /// Each point's λ, loss, gap and status.
    pub fn certificates(&self) -> &[Certificate] {
        &self.certificates
    }

    /// The model at one point.
    ///
    /// # Panics
    /// If `point` is not below [`len`](Self::len).
    pub fn model(&self, point: usize) -> Model {
        Model::new(self.schema.clone(), self.fits[point].clone(), None)
    }

    /// The model at each point.
    pub fn models(&self) -> impl ExactSizeIterator<Item = Model> {
        (0..self.len()).map(|point| self.model(point))
    }

    /// The model at the smallest λ.
    pub fn last(&self) -> Model {
        self.model(self.len() - 1)
    }
}

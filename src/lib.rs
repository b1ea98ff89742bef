//! Sparse additive models of saturating splines, and proximal gradient methods.

mod error;
pub mod loss;
#[cfg(feature = "plot")]
pub mod plot;
mod simd;
mod status;

pub use error::{Error, Result};
pub use nalgebra;
pub use status::Status;

//! Sparse additive models of saturating splines, and proximal gradient methods.

pub mod cgm;
mod error;
pub mod gam;
pub mod limits;
pub mod loss;
pub mod measure;
mod parallel;
#[cfg(feature = "serde")]
mod persist;
#[cfg(feature = "plot")]
pub mod plot;
mod progress;
pub mod prox;
mod robust;
mod simd;
mod status;
mod table;
mod target;
mod text;
mod validation;

pub use error::{Error, Result};
pub use nalgebra;
#[cfg(feature = "serde")]
pub use persist::saved_kind;
pub use progress::{Progress, Stage};
pub use status::Status;
pub use table::{AsTable, Table};
pub use target::Target;
pub use validation::{Choice, Split, Tuning, TuningPoint, Validation};

#[cfg(doctest)]
#[doc = include_str!("../docs/prox.md")]
mod prox_page {}

//! Sparse additive models of saturating splines, and proximal gradient methods.
//!
//! A fitted model has a few features and a few knots, is flat outside the data, and carries a
//! certificate of optimality. The method is that of *Saturating Splines and Feature Selection*
//! ([arXiv 1609.06764](https://arxiv.org/abs/1609.06764)).
//!
//! | To | Start at |
//! |---|---|
//! | fit an additive model | [`gam::Gam`], with a [`loss`] and a [`Table`] or a matrix |
//! | fit a lasso or a group lasso | [`prox::Linear`] |
//! | choose how a fit is tuned | [`Validation`] |
//! | run the solver or its steps yourself | [`cgm`] and [`measure`] |
//!
//! Bad input is an [`Error`], and stopping early is a [`Status`]. The library prints nothing.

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

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
mod guide_page {}

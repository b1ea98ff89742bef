//! Fully-corrective conditional gradient.

mod basis;
mod column;
mod feature;
mod scaling;
mod sort;

pub use basis::{Basis, Shape, Tails};
pub use column::Column;
pub use feature::Feature;
pub use scaling::Scaling;

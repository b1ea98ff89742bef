//! The additive estimator, as its users call it.

mod columns;
mod common;
mod data_sets;
mod pairs;
mod paths;
#[cfg(feature = "serde")]
mod saved;
mod settings;
mod stopping;
mod targets;
#[cfg(feature = "parallel")]
mod threads;
mod tuning;
mod weights;

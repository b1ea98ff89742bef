//! Multiclass models: the vector-valued solver and its estimator.

mod audit;
mod campaign;
mod case;
mod estimator;
mod hard_inputs;
#[path = "../common/program.rs"]
mod program;
#[cfg(feature = "serde")]
mod saving;
mod solver;

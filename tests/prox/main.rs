//! Proximal operators, the solver and the linear estimator.

mod campaign;
mod case;
mod conic;
mod data;
mod estimator;
mod hard_inputs;
mod operators;
#[cfg(feature = "serde")]
mod saving;
mod solver;
mod tables;
mod tuning;

//! Fully-corrective conditional gradient over measures (§4 of the paper).
//!
//! Each feature j has a signed measure with weights w at knots t, which generates its function
//! f_j. For row weights v, offsets o and a budget τ the problem is
//!
//! ```text
//! minimise    L = Σ_i v_i·ℓ(o_i + c + Σ_j f_j(x_ij), y_i)
//! subject to  Σ_j Σ_t price_j(t)·|w_jt| ≤ τ
//! ```
//!
//! and to the constraints of each feature's [`Basis`]. A [`Scaling`] sets the prices.
//!
//! With r_i the derivative of L in row i's prediction, a feature's λ_j is the largest
//! −Σ r_i·f(x_ij) over its functions f of price 1, which [`Feature::best_vertex`] finds. By
//! convexity L exceeds the optimum by at most the *gap*, Σ_i r_i·Σ_j f_j(x_ij) + τ·max_j λ_j.
//! Each round of the [`Solver`] computes that gap, adds the knots that open it most, and
//! re-optimises all weights.
//!
//! ```
//! use std::sync::Arc;
//!
//! use saturating_splines::cgm::{Basis, Column, Feature, Problem, Scaling, Settings, Solver};
//! use saturating_splines::loss::Squared;
//!
//! let feature = Feature::spline(Column::new(&[0.0, 1.0])?, Basis::default(), Scaling::Range, None)?;
//! let problem = Problem::new(Arc::new(Squared), vec![0.0, 1.0], vec![feature]);
//! let mut solver = Solver::new(problem, Settings::default())?;
//! let certificate = solver.solve(1.0)?;
//! assert!(certificate.status.is_converged());
//! assert!((certificate.loss - 0.0625).abs() < 1e-12);
//! # Ok::<(), saturating_splines::Error>(())
//! ```

mod basis;
mod bounds;
mod cells;
mod column;
mod correct;
mod corrective;
mod data;
mod design;
mod feature;
mod newton;
mod objective;
mod oracle;
mod pace;
mod problem;
mod scaling;
mod screen;
mod solver;
mod sort;
mod survey;
#[cfg(test)]
mod twins;
pub(crate) mod vector;

pub use basis::{Basis, Shape, Tails};
pub use column::Column;
pub use feature::Feature;
pub use oracle::Vertex;
pub use problem::{Certificate, Function, Problem, Settings, Solution, Term};
pub use scaling::Scaling;
pub use solver::Solver;

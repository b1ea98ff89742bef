//! Conditional gradient over vector-valued measures, for the multinomial loss (§9 of the paper).
//!
//! Each knot has one weight per class, and each row one score η per class. The problem is
//!
//! ```text
//! minimise    L = Σ_i v_i·(ln Σ_c exp η_ic − η_i,y_i),    η_i = c + Σ_j f_j(x_ij)
//! subject to  Σ_j Σ_t price_j(t)·‖w_jt‖₂ ≤ τ,    Σ_t w_jt = 0 for each feature of degree 1
//! ```
//!
//! Adding one number to all of a row's scores changes no probability, so every vector here sums to
//! zero over the classes. The gap has the scalar solver's form. A feature's λ is the radius, in
//! prices, of the smallest ball around the gradients g(t) of its atoms.
//!
//! The norm bends across a weight's direction, by an amount that changes with every step, so no
//! factor of the Hessian could be kept. Each round instead takes one Newton step by conjugate
//! gradients, in time and memory linear in the knots.

mod ball;
mod band;
mod face;
mod model;
mod newton;
mod oracle;
mod passes;
mod quadratic;
mod rows;
mod softmax;
mod solver;
mod step;
mod term;

pub(crate) use softmax::loss_of;
pub(crate) use solver::Solver;

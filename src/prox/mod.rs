//! Proximal gradient methods, and sparse linear models.
//!
//! - [`Linear`] fits the lasso, the elastic net and group penalties under any
//!   [`Loss`](crate::loss::Loss), with paths and tuning. Most users need nothing else.
//! - [`Solver`] minimises F(w) + R(w) for any [`Smooth`] convex F and any convex R that has a
//!   proximal [`Operator`].
//!
//! | R | Operator |
//! |---|---|
//! | Weighted ℓ₁, elastic net, ridge | [`ElasticNet`] |
//! | Sum of norms over disjoint, nested or overlapping [`Groups`], with or without ℓ₁ | [`GroupLasso`] |
//! | Latent overlapping groups | [`LatentGroupLasso`] |
//! | ℓ₁, ℓ₂ and ℓ∞ balls; boxes | [`Ball`], [`Bounds`] |
//! | The conjugate of any operator | [`Conjugate`] |

mod engine;
mod groups;
mod iterate;
mod linear;
mod operator;
mod smooth;
mod solver;

pub use groups::Groups;
pub use linear::{Certificate, Linear, Model, Path, Penalty};
pub use operator::{
    Ball, Bounds, Conjugate, Dual, ElasticNet, GroupLasso, LatentGroupLasso, Operator,
};
pub use smooth::{MeanLoss, Smooth};
pub use solver::{Method, Optimality, Solution, Solver};

//! Sparse additive models of saturating splines: settings, fits, paths and the fitted model.
//!
//! With row weights vᵢ and offsets oᵢ, a fit solves
//!
//! ```text
//! minimise    Σᵢ vᵢ ℓ(oᵢ + c + Σⱼ fⱼ(xᵢⱼ), yᵢ)        fⱼ(x) = Σₖ wⱼₖ (x − tⱼₖ)₊
//! subject to  Σₖ wⱼₖ = 0 for each j,   Σⱼ Σₖ ωⱼ(tⱼₖ) |wⱼₖ| ≤ τ
//! ```
//!
//! over the knots t, their weights w and the intercept c (§5 of the paper). The loss is summed,
//! not averaged. The *budget* τ pays for every bend at the price ω that [`Scaling`] sets, so a
//! small one leaves whole features out. A category's level and a missing value each have an
//! effect of their own, at price 2.
//!
//! ```
//! use saturating_splines::{gam::Gam, loss::Squared};
//!
//! let x: Vec<f64> = (0..100).map(f64::from).collect();
//! let y: Vec<f64> = x.iter().map(|x| x.clamp(20.0, 60.0)).collect();
//! let model = Gam::new(Squared).fit(&x, &y)?;
//! assert!((model.predict_row(&[1e6])? - 60.0).abs() < 0.1);
//! # Ok::<(), saturating_splines::Error>(())
//! ```

mod design;
mod estimator;
mod fit;
mod model;
mod multiclass;
mod pairs;
mod path;
mod profile;
mod report;
mod sample;
mod settings;
mod spikes;

pub use estimator::Gam;
pub use model::{
    Axis, Contributions, Curve, Effect, Facet, Input, Level, Model, Pair, Row, Term, Unseen, Value,
};
pub use multiclass::{MulticlassModel, Multinomial};
pub use path::{Entry, Path, geometric_grid};
pub use report::{Dialect, Sql};

pub use crate::cgm::{Basis, Certificate, Scaling, Shape, Tails};

//! Atomic measures, and the splines that they generate (§2 and §8 of the paper).
//!
//! A measure μ = Σ w·δ(t) generates the spline Σ w·(x − t)₊^k / k! of degree k. Its total
//! variation Σ|w| is that of the spline's k-th derivative. At degree 1, zero mass makes the spline
//! flat on both sides: it *saturates*.
//!
//! That sum cancels badly far from the knots, so fitted functions are held as a [`Spline`].
//!
//! ```
//! use saturating_splines::measure::Measure;
//!
//! let ramp = Measure::new([(0.25, 2.0), (0.75, -2.0)])?;
//! assert_eq!((ramp.mass(), ramp.total_variation()), (0.0, 4.0));
//! assert_eq!([0.0, 0.5, 9.0].map(|x| ramp.spline_at(1, x)), [0.0, 0.5, 1.0]);
//! # Ok::<(), saturating_splines::Error>(())
//! ```

mod piece;
mod spline;

pub use piece::Piece;
pub(crate) use piece::{MAX_DEGREE, factorial};
pub use spline::Spline;

use crate::Result;
use crate::error::check_parameter;

/// A weight at a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atom {
    /// Where the atom is.
    pub knot: f64,
    /// Its signed mass: at degree 1, the change of slope at the knot.
    pub weight: f64,
}

/// A signed atomic measure, with distinct knots in ascending order and no zero weight.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measure {
    atoms: Vec<Atom>,
}

impl Measure {
    /// The measure of these (knot, weight) pairs, in any order. Weights at one knot add up.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`](crate::Error::InvalidParameter) if a number is not finite.
    pub fn new(pairs: impl IntoIterator<Item = (f64, f64)>) -> Result<Self> {
        let atoms: Vec<_> = pairs.into_iter().map(|(knot, weight)| Atom { knot, weight }).collect();
        for atom in &atoms {
            check_parameter("knot", "finite", atom.knot, true)?;
            check_parameter("weight", "finite", atom.weight, true)?;
        }
        Ok(Self::from_atoms(atoms))
    }

    pub(crate) fn from_atoms(mut atoms: Vec<Atom>) -> Self {
        atoms.sort_by(|a, b| a.knot.total_cmp(&b.knot));
        atoms.dedup_by(|next, kept| {
            let same_knot = next.knot == kept.knot;
            if same_knot {
                kept.weight += next.weight;
            }
            same_knot
        });
        atoms.retain(|atom| atom.weight != 0.0);
        Self { atoms }
    }

    /// The atoms, by ascending knot.
    pub fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    /// Σ w.
    pub fn mass(&self) -> f64 {
        self.moment(0)
    }

    /// Σ w·t^`order`.
    pub fn moment(&self, order: u8) -> f64 {
        self.atoms.iter().map(|atom| atom.weight * atom.knot.powi(order.into())).sum()
    }

    /// Σ |w|.
    pub fn total_variation(&self) -> f64 {
        self.atoms.iter().map(|atom| atom.weight.abs()).sum()
    }

    /// Σ w·(x − t)₊^`degree` / `degree`!, where a step of degree 0 has risen at its knot.
    pub fn spline_at(&self, degree: u8, x: f64) -> f64 {
        let passed = self.atoms.iter().take_while(|atom| atom.knot <= x || x.is_nan());
        let sum: f64 = passed.map(|atom| atom.weight * (x - atom.knot).powi(degree.into())).sum();
        sum / factorial(degree.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn atoms_are_sorted_merged_and_never_zero() {
        let pairs = [(2.0, 1.0), (0.0, 1.5), (1.0, 4.0), (-0.0, 0.5), (1.0, -4.0)];
        let measure = Measure::new(pairs).unwrap();
        assert_eq!(measure, Measure::new([(0.0, 2.0), (2.0, 1.0)]).unwrap());
        assert_eq!([0, 1, 2].map(|order| measure.moment(order)), [3.0, 2.0, 4.0]);
        assert_eq!([0, 1, 2].map(|degree| measure.spline_at(degree, 2.0)), [3.0, 4.0, 4.0]);
    }

    #[test]
    fn numbers_that_are_not_finite_are_refused() {
        assert!(Measure::new([(f64::NAN, 1.0)]).is_err());
        assert!(Measure::new([(1.0, f64::INFINITY)]).is_err());
    }
}

//! The linear oracle: the measure on one feature along which the loss falls fastest.

mod exchange;
mod pair;
mod peaks;
mod scan;
mod violators;

use std::ops::Deref;

use peaks::Curve;
use scan::Profile;

use super::Feature;
use super::corrective::Term;
use super::feature::{Data, Knot};
use crate::error::{check_length, check_parameter, check_values};
use crate::measure::{Atom, Measure};
use crate::{Result, simd};

/// A vertex of a feature's feasible set at budget 1.
#[derive(Clone, Debug)]
pub struct Vertex {
    /// How fast the loss falls along it, per unit of budget: the feature's λ.
    pub lambda: f64,
    /// Its atoms, in the feature's own units. A level's knot is its number. Empty if no vertex
    /// lowers the loss.
    pub measure: Measure,
}

impl Feature {
    /// The vertex that minimises Σ `residuals[i]`·f(x_i), found in O(n). The residuals are the
    /// derivatives of the loss at a fit whose intercept, and any free powers, are optimal.
    ///
    /// ```
    /// use saturating_splines::cgm::{Basis, Column, Feature, Scaling};
    /// use saturating_splines::measure::Measure;
    ///
    /// let column = Column::new(&[0.0, 1.0, 2.0, 4.0])?;
    /// let feature = Feature::spline(column, Basis::default(), Scaling::Range, None)?;
    /// let vertex = feature.best_vertex(&[-1.0, 3.0, -3.0, 1.0])?;
    /// assert_eq!(vertex.measure, Measure::new([(1.0, 0.125), (2.0, -0.125)])?);
    /// assert_eq!(vertex.lambda, 0.25);
    /// # Ok::<(), saturating_splines::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless there is one finite residual per row, and they sum to zero.
    pub fn best_vertex(&self, residuals: &[f64]) -> Result<Vertex> {
        check_length("the residuals", self.n_rows(), residuals.len())?;
        let (sum, size) =
            (simd::sum(residuals), simd::sum_pairs(residuals, residuals, |r, _| r.abs()));
        if !size.is_finite() {
            check_values("the residuals", "finite", residuals, |_| true)?;
        }
        check_parameter("sum of the residuals", "zero", sum, sum.abs() <= 1e-6 * size)?;
        let (lambda, knots) = Oracle::default().examine(self, None, residuals, 0.0, &mut |_, _| ());
        let unit = self.penalty * self.data.unit.powi(self.data.basis().degree as i32);
        let atoms = knots.iter().zip(exchange::unit_weights(&knots)).map(|(knot, weight)| Atom {
            knot: self.data.raw_position(knot),
            weight: weight.copysign(knot.sign) / unit,
        });
        Ok(Vertex { lambda, measure: Measure::from_atoms(atoms.collect()) })
    }
}

/// The few knots of a vertex, in ascending order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Atoms {
    knots: [Knot; 5],
    len: usize,
}

impl Deref for Atoms {
    type Target = [Knot];

    fn deref(&self) -> &[Knot] {
        &self.knots[..self.len]
    }
}

impl FromIterator<Knot> for Atoms {
    fn from_iter<I: IntoIterator<Item = Knot>>(knots: I) -> Self {
        let mut atoms = Self::default();
        for knot in knots {
            atoms.knots[atoms.len] = knot;
            atoms.len += 1;
        }
        atoms.knots[..atoms.len].sort_unstable_by(|a, b| a.position.total_cmp(&b.position));
        atoms
    }
}

impl<const N: usize> From<[Knot; N]> for Atoms {
    fn from(knots: [Knot; N]) -> Self {
        knots.into_iter().collect()
    }
}

/// A feature whose λ is below this share of the multiplier is unlikely to enter soon.
pub(super) const PROMISING: f64 = 0.85;

/// The oracle's buffers.
#[derive(Debug, Default)]
pub(super) struct Oracle {
    profile: Profile,
    peaks: peaks::Buffers,
}

impl Oracle {
    /// Returns an upper bound on the feature's λ, which is tight if the feature is promising at
    /// the `multiplier`, and its vertex. Offers the atoms worth adding to the feature's `term`,
    /// each with the amount by which its λ exceeds the multiplier.
    pub(super) fn examine(
        &mut self,
        feature: &Feature,
        term: Option<&Term>,
        residuals: &[f64],
        multiplier: f64,
        offer: &mut dyn FnMut(f64, Atoms),
    ) -> (f64, Atoms) {
        if feature.data.is_constant() {
            return (0.0, Atoms::default());
        }
        let (term, penalty) = (term.filter(|term| !term.knot_list().is_empty()), feature.penalty);
        let offer = |violation: f64, atoms: Atoms| {
            if violation > 0.0 && !atoms.is_empty() {
                offer(violation / penalty, atoms);
            }
        };
        let (lambda, vertex) = simd::vectorized(
            #[inline(always)]
            || self.search(&feature.data, term, residuals, multiplier * penalty, offer),
        );
        (lambda / penalty, vertex)
    }

    #[inline(always)]
    fn search(
        &mut self,
        data: &Data,
        term: Option<&Term>,
        residuals: &[f64],
        lambda: f64,
        mut offer: impl FnMut(f64, Atoms),
    ) -> (f64, Atoms) {
        self.profile.scan(data, residuals);
        let enough = 0.99 * PROMISING * lambda;
        let best = if data.basis().is_smooth() || data.basis().order() > 1 {
            let mut curve = Curve { data, profile: &self.profile, buffers: &mut self.peaks };
            if let Some(term) = term {
                violators::anywhere(term, &mut curve, lambda, &mut offer);
            }
            exchange::best_vertex(&mut curve, enough)
        } else {
            if let Some(term) = term {
                violators::on_values(term, self.profile.g(), lambda, &mut offer);
            }
            pair::best_vertex(data, self.profile.g(), lambda, enough)
        };
        if term.is_none() {
            offer(best.0 - lambda, best.1);
        }
        best
    }
}

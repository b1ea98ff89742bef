//! The linear oracle: the measure on one feature along which the loss falls fastest.

mod coarse;
mod exchange;
mod pair;
mod peaks;
mod scan;
mod violators;

use std::ops::Deref;

use coarse::{Coarse, Focus};
use pair::Sites;
use peaks::Curve;
pub(super) use scan::Profile;

use super::cells::Tally;
use super::corrective::Term;
use super::data::{Data, Knot};
use super::design::Residuals;
use super::{Basis, Feature, Shape};
use crate::Result;
use crate::error::{check_length, check_parameter, check_values};
use crate::measure::{Atom, Measure};
use crate::simd::{self, vectorized};

/// A vertex of a feature's feasible set at budget 1.
#[derive(Clone, Debug)]
pub struct Vertex {
    /// How fast the loss falls along it, per unit of budget: the feature's λ.
    pub lambda: f64,
    /// Its atoms, in the feature's own units. A level's knot is its number. Empty if no vertex
    /// lowers the loss.
    pub measure: Measure,
    pub(super) feature: Feature,
    pub(super) knots: Atoms,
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
    /// let vertex = feature.best_vertex(&[-1.0, 4.0, -4.0, 1.0])?;
    /// assert_eq!(vertex.measure, Measure::new([(1.0, 0.125), (2.0, -0.125)])?);
    /// assert_eq!(vertex.lambda, 0.375);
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
        let query = Query { term: None, residuals, tallies: None, multiplier: 0.0, slack: 0.0 };
        let (lambda, knots) = Oracle::default().examine(self, query, &mut |_, _| ());
        let unit = self.penalty * self.data.unit.powi(self.data.basis().degree as i32);
        let atoms = knots.iter().zip(exchange::unit_weights(&knots)).map(|(knot, weight)| Atom {
            knot: self.data.raw_position(knot),
            weight: weight.copysign(knot.sign) / unit,
        });
        Ok(Vertex {
            lambda,
            measure: Measure::from_atoms(atoms.collect()),
            feature: self.clone(),
            knots,
        })
    }
}

/// A bound on how far the function of a vertex rises or falls, where it is easy to give.
pub(super) fn largest_height(data: &Data) -> f64 {
    let basis = Basis { shape: Shape::Any, ..data.basis() };
    if data.is_constant() {
        return 0.0;
    } else if basis.degree == 0 {
        return 1.0 / data.prices[0];
    } else if basis != Basis::default() {
        return f64::INFINITY;
    }
    // A ramp's height is the distance of its knots over their prices: the λ of g(t) = t.
    let (values, prices, ends) = if data.codes_per_cell > 1 {
        let cells = data.cells();
        (&cells.origins[..], &cells.least_prices[..], &cells.origins[1..])
    } else {
        (data.values(), &data.prices[..], &[][..])
    };
    let sites = Sites { basis, values, prices };
    // A knot inside a cell is up to the cell's width further on.
    let inside = ends.iter().zip(values).zip(prices);
    let extra = inside.map(|((end, start), price)| (end - start) / price).fold(0.0, f64::max);
    extra
        + vectorized(
            #[inline(always)]
            || pair::best_vertex(sites, values, 0.5, 0.5).0,
        )
}

/// The few knots of a vertex, in ascending order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Atoms {
    knots: [Knot; 5],
    len: usize,
    /// Whether the one knot lies between two held ones that should become one.
    pub merges: bool,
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

/// What the oracle is asked about a feature.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub term: Option<&'a Term>,
    pub residuals: &'a [f64],
    /// Their histogram over the feature's cells, if it is at hand.
    pub tallies: Option<Residuals<'a>>,
    /// The budget's multiplier.
    pub multiplier: f64,
    /// By how much the bound on λ may be too high.
    pub slack: f64,
}

/// The oracle's buffers.
#[derive(Debug, Default)]
pub(super) struct Oracle {
    profile: Profile,
    peaks: peaks::Buffers,
    coarse: Coarse,
    tallies: Vec<Tally>,
    held: Vec<Knot>,
}

type Offer<'a> = &'a mut dyn FnMut(f64, Atoms);

impl Oracle {
    /// Returns an upper bound on the feature's λ, which is tight if the feature is promising, and
    /// its vertex. Offers the atoms worth adding to the feature's term, each with the amount by
    /// which its λ exceeds the multiplier.
    pub(super) fn examine(
        &mut self,
        feature: &Feature,
        query: Query,
        offer: Offer,
    ) -> (f64, Atoms) {
        let (data, penalty) = (&*feature.data, feature.penalty);
        if data.is_constant() {
            return (0.0, Atoms::default());
        }
        let query = Query {
            term: query.term.filter(|term| !term.knot_list().is_empty()),
            multiplier: query.multiplier * penalty,
            slack: query.slack * penalty,
            ..query
        };
        let offer = &mut |violation: f64, atoms: Atoms| {
            if violation > 0.0 && !atoms.is_empty() {
                offer(violation / penalty, atoms);
            }
        };
        let (lambda, vertex) = if !data.basis().has_simple_vertices() {
            self.search_curve(data, query, offer)
        } else if data.codes_per_cell > 1 || query.tallies.is_some() {
            self.search_cells(data, query, offer)
        } else {
            self.scan(data, query.residuals);
            let sites = Sites { basis: data.basis(), values: data.values(), prices: &data.prices };
            let held = query.term.map_or(&[][..], Term::knot_list);
            search_sites(sites, self.profile.g(), held, query, offer)
        };
        (lambda / penalty, vertex)
    }

    fn scan(&mut self, data: &Data, residuals: &[f64]) {
        vectorized(
            #[inline(always)]
            || self.profile.scan(data, residuals),
        );
    }

    fn search_curve(&mut self, data: &Data, query: Query, offer: Offer) -> (f64, Atoms) {
        self.scan(data, query.residuals);
        let best = vectorized(
            #[inline(always)]
            || {
                let mut curve = Curve::new(data, &self.profile, &mut self.peaks);
                if let Some(term) = query.term {
                    violators::anywhere(term, &mut curve, query.multiplier, &mut *offer);
                }
                exchange::best_vertex(&mut curve, query.enough(), query.slack)
            },
        );
        if query.term.is_none() {
            offer(best.0 - query.multiplier, best.1);
        }
        best
    }

    fn search_cells(&mut self, data: &Data, query: Query, offer: Offer) -> (f64, Atoms) {
        let tallies = query.tallies.unwrap_or_else(|| {
            data.tally_residuals(query.residuals, &mut self.tallies);
            Residuals::measured(&self.tallies, query.residuals)
        });
        let held = query.term.map_or(&[][..], Term::knot_list);
        let focus = Focus { held, lambda: query.multiplier, slack: query.slack };
        let unseen = vectorized(
            #[inline(always)]
            || self.coarse.scan(data, tallies, focus, &mut self.profile),
        );
        let coarse = &self.coarse;
        self.held.clear();
        self.held.extend(held.iter().map(|knot| Knot { cut: coarse.site_of(knot.cut), ..*knot }));
        let on_codes = |atoms: Atoms| -> Atoms {
            atoms.iter().map(|knot| Knot { cut: coarse.code_of(knot.cut), ..*knot }).collect()
        };
        let offer = &mut |violation, atoms| offer(violation, on_codes(atoms));
        let best = search_sites(coarse.sites(data), self.profile.g(), &self.held, query, offer);
        (best.0.max(unseen), on_codes(best.1))
    }
}

impl Query<'_> {
    /// A bound on λ that there is no need to improve on.
    fn enough(&self) -> f64 {
        0.99 * PROMISING * self.multiplier
    }
}

fn search_sites(
    sites: Sites,
    g: &[f64],
    held: &[Knot],
    query: Query,
    offer: Offer,
) -> (f64, Atoms) {
    let best = vectorized(
        #[inline(always)]
        || {
            if let Some(term) = query.term {
                violators::on_values(sites, (held, term.flat()), g, query.multiplier, &mut *offer);
            }
            let guess = if query.term.is_some() { query.multiplier } else { 0.0 };
            pair::best_vertex(sites, g, guess, query.enough())
        },
    );
    if query.term.is_none() {
        offer(best.0 - query.multiplier, best.1);
    }
    best
}

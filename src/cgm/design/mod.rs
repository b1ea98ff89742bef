//! The design matrix, which is never formed.
//!
//! A term's knots cut its column into *pieces*, on each of which every function of the term is a
//! polynomial. So all that the solver needs from the rows is a few moments per piece and per pair
//! of pieces. A new knot costs one visit to the rows on its smaller side: the other side follows
//! by subtraction.

mod gram;
mod rows;

use std::fmt::Debug;
use std::ops::Range;

use gram::{Gram, shifted};
use rows::{Rows, powers};

use super::feature::Data;
use crate::simd::{self, vectorized};

/// Coefficients or moments of 1, u, u² and u³, for the distance u from a piece's origin.
pub(super) type Powers = [f64; 4];

/// A piece is measured afresh once subtraction has made its rounding errors this much larger.
const LARGEST_ERROR_GROWTH: f64 = 1e3;

/// A run of consecutive codes of one column.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub codes: Range<usize>,
    /// Where the piece's moments are kept.
    pub slot: usize,
    pub origin: f64,
    /// The total curvature and the largest distance behind the rounding errors in its moments.
    error_weight: f64,
    error_reach: f64,
}

/// What the corrective step asks of the rows. There is one implementation for each number of
/// powers kept, since straight pieces should not pay for cubic ones.
pub(super) trait Design: Debug + Send + Sync {
    fn n_slots(&self) -> usize;

    /// Cuts the pieces of one term, which may have none yet, at every one of `cuts` (ascending).
    fn refine(&mut self, data: &Data, spans: &mut Vec<Span>, cuts: &[usize], residuals: &[f64]);

    /// Joins the pieces that none of `cuts` keeps apart. The gradient must be measured again.
    fn coarsen(&mut self, data: &Data, spans: &mut Vec<Span>, cuts: &[usize]);

    /// Forgets a term.
    fn remove(&mut self, data: &Data, spans: &[Span]);

    /// Adds the function with one polynomial per slot to `eta`.
    fn predict(&self, polynomials: &[Powers], eta: &mut [f64]);

    fn measure_gradient(&mut self, residuals: &[f64]);

    /// The moments of the residuals, by slot.
    fn gradient(&self) -> &[Powers];

    /// The curvature of each row in the Hessian.
    fn curvature(&self) -> &[f64];

    /// Changes the curvature and measures all `terms` again.
    fn set_curvature(
        &mut self,
        write: &mut dyn FnMut(&mut [f64]),
        terms: &mut dyn Iterator<Item = (&Data, &mut Vec<Span>)>,
    );

    /// Writes the moments of curvature × (`constant` + `polynomials`), by slot.
    fn multiply(
        &mut self,
        constant: f64,
        polynomials: &[Powers],
        moments: &mut [Powers],
    ) -> Product;

    /// Allows for one more feature.
    fn add_feature(&mut self);
}

/// What [`Design::multiply`] finds besides the moments.
pub(super) struct Product {
    /// The sum over all rows.
    pub total: f64,
    /// The function's squared norm if its parts did not cancel, which scales the rounding errors.
    pub magnitude: f64,
}

pub(super) fn new(n_rows: usize, n_features: usize, is_smooth: bool) -> Box<dyn Design> {
    if is_smooth {
        Box::new(Pieces::<4>::new(n_rows, n_features))
    } else {
        Box::new(Pieces::<2>::new(n_rows, n_features))
    }
}

#[derive(Debug)]
struct Pieces<const W: usize> {
    rows: Rows,
    gram: Gram<W>,
    gradient: Vec<Powers>,
    curvature: Vec<f64>,
    total_curvature: f64,
    free_slots: Vec<usize>,
    n_features: usize,
}

impl<const W: usize> Pieces<W> {
    fn new(n_rows: usize, n_features: usize) -> Self {
        Self {
            rows: Rows::new(n_rows),
            gram: Gram::default(),
            gradient: Vec::new(),
            curvature: vec![0.0; n_rows],
            total_curvature: 0.0,
            free_slots: Vec::new(),
            n_features,
        }
    }

    fn new_span(&mut self, data: &Data, codes: Range<usize>) -> Span {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.gram.add_slot();
            self.gradient.push([0.0; 4]);
            self.gradient.len() - 1
        });
        let origin = middle(data, &codes);
        Span { codes, slot, origin, error_weight: 0.0, error_reach: 0.0 }
    }

    /// Moves the rows of `codes` from the slot `from` into `span`.
    fn relabel(&mut self, data: &Data, codes: &Range<usize>, from: usize, span: &Span) {
        for (distance, row) in members(data, codes, span.origin) {
            self.rows.relabel(row as usize, from, span.slot, distance);
        }
    }

    /// Computes a piece's blocks from its rows, and leaves the mirror images to the caller.
    fn measure(&mut self, data: &Data, span: &mut Span) {
        let members = members(data, &span.codes, span.origin);
        vectorized(
            #[inline(always)]
            || self.gram.measure(span.slot, members, &self.rows, &self.curvature),
        );
        let [low, high] = ends(data, &span.codes);
        span.error_weight = self.gram.diagonal(span.slot)[0][0];
        span.error_reach = (high - span.origin).max(span.origin - low);
    }

    fn measure_own_gradient(&mut self, data: &Data, span: &Span, residuals: &[f64]) {
        let mut moments = [0.0; 4];
        for (distance, row) in members(data, &span.codes, span.origin) {
            let powers = powers::<W>(residuals[row as usize], distance);
            (0..W).for_each(|power| moments[power] += powers[power]);
        }
        self.gradient[span.slot] = moments;
    }

    fn attach(&mut self, data: &Data, codes: Range<usize>, residuals: &[f64]) -> Span {
        let mut span = self.new_span(data, codes);
        for side in data.around_anchor(span.codes.clone()) {
            self.rows.reserve(data.column.rows(side), self.n_features);
        }
        for (distance, row) in members(data, &span.codes, span.origin) {
            self.rows.push(row as usize, span.slot, distance);
        }
        self.measure(data, &mut span);
        self.measure_own_gradient(data, &span, residuals);
        self.gram.mirror(span.slot);
        span
    }

    /// Takes the side of `cut` with fewer rows out of `whole`, as a new piece.
    fn split(&mut self, data: &Data, whole: &mut Span, cut: usize, residuals: &[f64]) -> Span {
        let mut sides = [whole.codes.start..cut, cut..whole.codes.end];
        sides.sort_by_key(|codes| n_members(data, codes));
        let [smaller, larger] = sides;
        let mut part = self.new_span(data, smaller);
        whole.codes = larger;
        self.relabel(data, &part.codes, whole.slot, &part);
        self.measure(data, &mut part);
        self.measure_own_gradient(data, &part, residuals);
        let taken = shifted(&self.gradient[part.slot].map(|x| [x]), part.origin - whole.origin);
        (0..W).for_each(|power| self.gradient[whole.slot][power] -= taken[power][0]);
        if self.combine(data, whole, &part, -1.0) {
            self.measure_own_gradient(data, whole, residuals);
        }
        self.gram.mirror(part.slot);
        part
    }

    fn join(&mut self, data: &Data, whole: &mut Span, mut part: Span) {
        if n_members(data, &part.codes) > n_members(data, &whole.codes) {
            std::mem::swap(whole, &mut part);
        }
        self.relabel(data, &part.codes, part.slot, whole);
        whole.codes = whole.codes.start.min(part.codes.start)..whole.codes.end.max(part.codes.end);
        whole.error_weight += part.error_weight;
        let reach = part.error_reach + (part.origin - whole.origin).abs();
        whole.error_reach = whole.error_reach.max(reach);
        self.combine(data, whole, &part, 1.0);
        self.free_slots.push(part.slot);
    }

    /// Adds or subtracts a part's blocks, and says whether `whole` had to start afresh instead.
    fn combine(&mut self, data: &Data, whole: &mut Span, part: &Span, sign: f64) -> bool {
        vectorized(
            #[inline(always)]
            || self.gram.combine(whole.slot, part.slot, part.origin - whole.origin, sign),
        );
        let [low, high] = ends(data, &whole.codes);
        // On a single value only the constant moments are used.
        let stretch = if high > low { whole.error_reach / (high - low) } else { 1.0 };
        let error = whole.error_weight * stretch.max(1.0).powi(2 * (W as i32 - 1));
        let is_worn = error > LARGEST_ERROR_GROWTH * self.gram.diagonal(whole.slot)[0][0];
        if is_worn {
            whole.origin = middle(data, &whole.codes);
            self.relabel(data, &whole.codes, whole.slot, whole);
            self.measure(data, whole);
        }
        self.gram.mirror(whole.slot);
        is_worn
    }
}

impl<const W: usize> Design for Pieces<W> {
    fn n_slots(&self) -> usize {
        self.gradient.len()
    }

    fn refine(&mut self, data: &Data, spans: &mut Vec<Span>, cuts: &[usize], residuals: &[f64]) {
        let n_codes = data.values().len();
        if spans.is_empty() {
            let mut start = 0;
            for &end in cuts.iter().chain([&n_codes]) {
                if end > start {
                    spans.push(self.attach(data, start..end, residuals));
                }
                start = end;
            }
        }
        let mut index = 0;
        for &cut in cuts.iter().filter(|&&cut| cut < n_codes) {
            while spans[index].codes.end <= cut {
                index += 1;
            }
            if spans[index].codes.start < cut {
                let part = self.split(data, &mut spans[index], cut, residuals);
                spans.insert(index + usize::from(part.codes.start == cut), part);
            }
        }
    }

    fn coarsen(&mut self, data: &Data, spans: &mut Vec<Span>, cuts: &[usize]) {
        for index in (1..spans.len()).rev() {
            if cuts.binary_search(&spans[index].codes.start).is_err() {
                let part = spans.remove(index);
                self.join(data, &mut spans[index - 1], part);
            }
        }
    }

    fn remove(&mut self, data: &Data, spans: &[Span]) {
        for span in spans {
            for (_, row) in members(data, &span.codes, span.origin) {
                self.rows.remove(row as usize, span.slot);
            }
            self.free_slots.push(span.slot);
        }
    }

    fn predict(&self, polynomials: &[Powers], eta: &mut [f64]) {
        self.rows.predict::<W>(polynomials, eta);
    }

    fn measure_gradient(&mut self, residuals: &[f64]) {
        self.gradient.fill([0.0; 4]);
        self.rows.add_moments::<W>(residuals, &mut self.gradient);
    }

    fn gradient(&self) -> &[Powers] {
        &self.gradient
    }

    fn curvature(&self) -> &[f64] {
        &self.curvature
    }

    fn set_curvature(
        &mut self,
        write: &mut dyn FnMut(&mut [f64]),
        terms: &mut dyn Iterator<Item = (&Data, &mut Vec<Span>)>,
    ) {
        write(&mut self.curvature);
        self.total_curvature = simd::sum(&self.curvature);
        for (data, spans) in terms {
            spans.iter_mut().for_each(|span| self.measure(data, span));
        }
    }

    fn multiply(
        &mut self,
        constant: f64,
        polynomials: &[Powers],
        moments: &mut [Powers],
    ) -> Product {
        vectorized(
            #[inline(always)]
            || self.gram.multiply(polynomials, moments),
        );
        let total = constant * self.total_curvature;
        let mut product = Product { total, magnitude: constant * total };
        for (slot, (polynomial, moments)) in polynomials.iter().zip(moments).enumerate() {
            if constant != 0.0 || *polynomial != [0.0; 4] {
                let own = self.gram.diagonal(slot);
                for power in 0..W {
                    moments[power] += constant * own[0][power];
                    product.total += polynomial[power] * own[0][power];
                    product.magnitude += polynomial[power].powi(2) * own[power][power].abs();
                }
            }
        }
        product
    }

    fn add_feature(&mut self) {
        self.n_features += 1;
    }
}

/// The rows of `codes` that are not at the anchor, each with its distance from `origin`.
#[inline(always)]
fn members(data: &Data, codes: &Range<usize>, origin: f64) -> impl Iterator<Item = (f64, u32)> {
    let [below, above] = data.around_anchor(codes.clone());
    let entries = data.column.entries(below).chain(data.column.entries(above));
    entries.map(move |(value, row)| (value - origin, row))
}

fn n_members(data: &Data, codes: &Range<usize>) -> usize {
    data.around_anchor(codes.clone()).map(|side| data.column.rows(side).len()).iter().sum()
}

fn ends(data: &Data, codes: &Range<usize>) -> [f64; 2] {
    [data.values()[codes.start], data.values()[codes.end - 1]]
}

/// The middle value, which unlike the midpoint is never dragged off by an extreme one.
fn middle(data: &Data, codes: &Range<usize>) -> f64 {
    data.values()[codes.start + codes.len() / 2]
}

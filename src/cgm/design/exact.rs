//! Moments measured on the rows themselves.
//!
//! A new knot costs one visit to the rows on its smaller side: the other side follows by
//! subtraction. Rows at a feature's anchor, such as the zeros of a sparse one, are never visited.

use super::moments::{Block, Moments, powers, product_adder};
use super::rows::Rows;
use super::tabulated::Tabulated;
use super::{Layout, Owner, Powers, Source, Span, Step, middle};
use crate::cgm::data::Data;
use crate::simd::vectorized;

/// A piece is measured afresh once subtraction has made its rounding errors this much larger.
const LARGEST_ERROR_GROWTH: f64 = 1e3;
/// A row that is asked for this far ahead arrives in the cache on time.
const ROWS_AHEAD: usize = 6;

#[derive(Debug)]
pub(super) struct Exact {
    rows: Rows,
    /// The function to predict with: in `tabulated`, unless that is empty.
    polynomials: Vec<Powers>,
    tabulated: Tabulated,
    /// By slot.
    wear: Vec<Wear>,
}

/// The total curvature and the largest distance behind the rounding errors in a piece's moments.
#[derive(Clone, Copy, Debug, Default)]
struct Wear {
    weight: f64,
    reach: f64,
}

impl Wear {
    /// Of a piece that has just been measured.
    fn new<const W: usize>(data: &Data, span: &Span, moments: &Moments<W>) -> Self {
        let [low, high] = ends(data, span);
        let reach = (high - span.origin).max(span.origin - low);
        Self { weight: moments.blocks[span.slot][span.slot][0][0], reach }
    }
}

impl Exact {
    pub(super) fn new(n_rows: usize, n_features: usize) -> Self {
        let (polynomials, tabulated, wear) = Default::default();
        Self { rows: Rows::new(n_rows, n_features), polynomials, tabulated, wear }
    }

    /// Moves a piece's rows out of the slot `from` into its own, and measures it. The mirror
    /// images of its blocks are left to the caller.
    fn measure<const W: usize>(
        &mut self,
        term: Owner,
        span: &Span,
        from: usize,
        into: &mut Moments<W>,
    ) {
        let (blocks, curvature) = (&mut into.blocks[span.slot][..], &into.curvature[..]);
        blocks.fill(Block::ZERO);
        let (x, mut gradient, mut diagonal) = (term.data.by_row(), [0.0; 4], Block::ZERO);
        vectorized(
            #[inline(always)]
            || {
                let add_product = product_adder();
                let members = term.data.members(span.codes.clone());
                for rows in members {
                    for (place, &row) in rows.iter().enumerate() {
                        if let Some(&upcoming) = rows.get(place + ROWS_AHEAD) {
                            self.rows.prefetch(upcoming as usize);
                        }
                        let (row, distance) = (row as usize, x[row as usize] - span.origin);
                        let own = powers::<W>(curvature[row], distance);
                        let visit = |slot: usize, other| add_product(&mut blocks[slot], own, other);
                        self.rows.visit_and_relabel(row, visit, from, span.slot, distance);
                        add_product(&mut diagonal, own, distance);
                        let slopes = powers::<W>(term.residuals[row], distance);
                        (0..W).for_each(|power| gradient[power] += slopes[power]);
                    }
                }
            },
        );
        blocks[from] = Block::ZERO;
        (blocks[span.slot], into.gradient[span.slot]) = (diagonal, gradient);
        self.wear.resize(into.gradient.len(), Wear::default());
        self.wear[span.slot] = Wear::new(term.data, span, into);
    }

    /// Adds or subtracts a part's moments, unless too few digits would be left.
    fn combine<const W: usize>(
        &mut self,
        term: Owner,
        whole: &mut Span,
        (part, sign): (&Span, f64),
        into: &mut Moments<W>,
    ) {
        vectorized(
            #[inline(always)]
            || into.combine(whole.slot, part.slot, part.origin - whole.origin, sign),
        );
        let ([low, high], wear) = (ends(term.data, whole), self.wear[whole.slot]);
        // On a single value only the constant moments are used.
        let stretch = if high > low { wear.reach / (high - low) } else { 1.0 };
        let error = wear.weight * stretch.max(1.0).powi(2 * (W as i32 - 1));
        if error > LARGEST_ERROR_GROWTH * into.blocks[whole.slot][whole.slot][0][0] {
            whole.origin = middle(term.data, &whole.codes);
            self.measure(term, whole, whole.slot, into);
        }
        into.mirror(whole.slot);
    }
}

impl<const W: usize> Source<W> for Exact {
    fn attach(&mut self, term: Owner, span: &Span, into: &mut Moments<W>) {
        for rows in term.data.members(span.codes.clone()) {
            self.rows.push(rows, span.slot);
        }
        self.measure(term, span, span.slot, into);
        into.mirror(span.slot);
    }

    fn split(&mut self, term: Owner, whole: &mut Span, part: &Span, into: &mut Moments<W>) {
        self.measure(term, part, whole.slot, into);
        self.combine(term, whole, (part, -1.0), into);
        into.mirror(part.slot);
    }

    fn join(&mut self, term: Owner, whole: &mut Span, part: &Span, into: &mut Moments<W>) {
        let x = term.data.by_row();
        for &row in term.data.members(part.codes.clone()).into_iter().flatten() {
            self.rows.relabel(row as usize, part.slot, whole.slot, x[row as usize] - whole.origin);
        }
        let (added, wear) = (self.wear[part.slot], &mut self.wear[whole.slot]);
        wear.weight += added.weight;
        wear.reach = wear.reach.max(added.reach + (part.origin - whole.origin).abs());
        self.combine(term, whole, (part, 1.0), into);
    }

    fn remove(&mut self, layout: &Layout) {
        for span in &layout.spans {
            for &row in layout.data.members(span.codes.clone()).into_iter().flatten() {
                self.rows.remove(row as usize, span.slot);
            }
        }
    }

    fn load(&mut self, layouts: &[&Layout], polynomials: &[Powers]) {
        self.tabulated.load(if Tabulated::pays(layouts) { layouts } else { &[] }, polynomials);
        polynomials.clone_into(&mut self.polynomials);
    }

    fn predict(&self, start: usize, eta: &mut [f64]) {
        if !self.tabulated.is_empty() {
            return self.tabulated.add_to(start, eta);
        }
        vectorized(
            #[inline(always)]
            || self.rows.predict::<W>(&self.polynomials, start, eta),
        );
    }

    fn measure_gradient(&mut self, _: &[&Layout], residuals: &[f64], into: &mut Moments<W>) {
        into.gradient.fill([0.0; 4]);
        vectorized(
            #[inline(always)]
            || self.rows.add_moments::<W>(residuals, &mut into.gradient),
        );
    }

    fn multiply(&mut self, polynomials: &[Powers], from: &mut Moments<W>, moments: &mut [Powers]) {
        let n_used = polynomials.iter().filter(|polynomial| **polynomial != [0.0; 4]).count();
        if n_used * polynomials.len() <= 2 * self.rows.capacity() {
            return from.multiply(polynomials, moments);
        }
        // Wide data has fewer entries in its rows than it has pairs of pieces.
        let mut products = vec![0.0; from.curvature.len()];
        self.rows.predict::<W>(polynomials, 0, &mut products);
        products.iter_mut().zip(&from.curvature).for_each(|(product, h)| *product *= h);
        moments.fill([0.0; 4]);
        self.rows.add_moments::<W>(&products, moments);
    }

    fn advance(&mut self, _: &[&Layout], step: Step, _: &[f64], into: &mut Moments<W>) {
        let mut changes = vec![[0.0; 4]; step.polynomials.len()];
        self.multiply(step.polynomials, into, &mut changes);
        for (slot, (moments, changes)) in into.gradient.iter_mut().zip(changes).enumerate() {
            let own = into.blocks[slot][slot][0];
            (0..W).for_each(|power| moments[power] += changes[power] + step.constant * own[power]);
        }
    }

    fn advances_cheaply(&self, n_slots: usize) -> bool {
        W == 2 && n_slots * n_slots < self.rows.capacity()
    }

    fn measure_hessian(&mut self, layouts: &[&Layout], residuals: &[f64], into: &mut Moments<W>) {
        into.blocks.iter_mut().for_each(|blocks| blocks.fill(Block::ZERO));
        vectorized(
            #[inline(always)]
            || {
                self.rows.add_pairs(&into.curvature, &mut into.blocks);
                into.add_transpose();
            },
        );
        self.measure_gradient(layouts, residuals, into);
        for Layout { data, spans, .. } in layouts {
            spans.iter().for_each(|span| self.wear[span.slot] = Wear::new(data, span, into));
        }
    }
}

fn ends(data: &Data, span: &Span) -> [f64; 2] {
    [data.value(span.codes.start), data.value(span.codes.end - 1)]
}

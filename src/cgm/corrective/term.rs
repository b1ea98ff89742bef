//! One feature in the model: the maps between its coordinates and its pieces.

use std::ops::Range;

use super::bspline::Element;
use super::knots::Knots;
use crate::cgm::data::{Data, Family, Knot};
use crate::cgm::design::{Design, Layout, Powers};
use crate::cgm::{Feature, Function};
use crate::measure::{MAX_DEGREE, Piece, Spline};
use crate::simd::axpy;
use crate::{Error, Result};

/// The term's coordinates are those of its free powers, then those of its knots.
#[derive(Debug)]
pub(in crate::cgm) struct Term {
    pub feature: Feature,
    /// Where the term's coordinates start among all.
    pub(super) offset: usize,
    pub(super) n_free: usize,
    /// The Hessian's diagonal for the free powers.
    pub(super) free_curvature: [f64; MAX_DEGREE],
    /// The free powers' coordinates in the model without knots, and then zeros.
    pub(super) null_powers: [f64; MAX_DEGREE],
    /// At least as fine as the knots demand.
    pub layout: Layout,
    /// The positions of knots that the next step should drop if it can.
    pub(super) leaving: Vec<f64>,
    /// Steps in a row after which it had no coordinates.
    pub(super) idle_steps: usize,
    knots: Knots,
    /// Whether the fields below lag behind the knots or the spans.
    is_stale: bool,
    cuts: Vec<usize>,
    supports: Vec<Support>,
    /// Each coordinate's polynomials on its support, one after the other.
    polynomials: Vec<Powers>,
    /// Room for two numbers per boundary between spans.
    outside: Vec<[f64; 2]>,
}

/// The spans on which a coordinate's function varies, and its values below and above them.
#[derive(Debug)]
struct Support {
    spans: Range<usize>,
    below: f64,
    above: f64,
}

impl Term {
    pub(super) fn new(index: usize, feature: Feature, offset: usize) -> Self {
        let basis = feature.data.basis();
        Self {
            layout: Layout { index, data: feature.data.clone(), spans: Vec::new() },
            feature,
            offset,
            n_free: basis.free_powers(),
            free_curvature: [0.0; MAX_DEGREE],
            null_powers: [0.0; MAX_DEGREE],
            leaving: Vec::new(),
            idle_steps: 0,
            knots: Knots::new(basis),
            is_stale: true,
            cuts: Vec::new(),
            supports: Vec::new(),
            polynomials: Vec::new(),
            outside: Vec::new(),
        }
    }

    pub(super) fn data(&self) -> &Data {
        &self.feature.data
    }

    pub(in crate::cgm) fn knot_list(&self) -> &[Knot] {
        self.knots.list()
    }

    /// For each gap between knots of a monotone term, whether its slope is held at zero.
    pub(in crate::cgm) fn flat(&self) -> &[bool] {
        self.knots.flat()
    }

    pub(super) fn knots(&self) -> &Knots {
        &self.knots
    }

    pub(super) fn knots_mut(&mut self) -> &mut Knots {
        self.is_stale = true;
        &mut self.knots
    }

    pub(super) fn coordinates(&self) -> Range<usize> {
        self.offset..self.knot_coordinates().end
    }

    pub(super) fn knot_coordinates(&self) -> Range<usize> {
        let start = self.offset + self.n_free;
        start..start + self.knots.n_coordinates()
    }

    /// What a unit of weight with the knot's sign takes from the budget, with that sign.
    pub(super) fn signed_price(&self, knot: &Knot) -> f64 {
        knot.sign * knot.price * self.feature.penalty
    }

    /// What each knot takes from the budget: negative only if its weight has the wrong sign.
    pub(super) fn costs(&self, all: &[f64]) -> impl Iterator<Item = f64> {
        let (own, knots) = (&all[self.knot_coordinates()], self.knots.list().iter().enumerate());
        knots.map(move |(index, knot)| self.signed_price(knot) * self.knots.weight(index, own))
    }

    /// A bound on what each knot adds to any prediction, with the sign of its cost. The cost is no
    /// such bound: a tiny slope is cheap, and adds up on the way to an extreme value.
    pub(super) fn effects(&self, all: &[f64]) -> impl Iterator<Item = f64> {
        let data = self.data();
        let reach =
            (data.value(data.n_codes() - 1) - data.value(0)).powi(data.basis().degree as i32);
        let (own, knots) = (&all[self.knot_coordinates()], self.knots.list().iter().enumerate());
        knots.map(move |(index, knot)| knot.sign * reach * self.knots.weight(index, own))
    }

    fn elements(&self) -> impl Iterator<Item = Element> {
        let free = (1..=self.n_free).map(|power| Element::free(self.data(), power));
        let windows = self.knots.list().windows(self.data().basis().order() + 1);
        free.chain(windows.map(|knots| Element::new(self.data(), knots)))
    }

    fn update_cuts(&mut self) {
        let is_level = usize::from(self.data().family == Family::Levels);
        self.cuts.clear();
        self.cuts.extend(self.knots.list().iter().flat_map(|knot| knot.cut..=knot.cut + is_level));
    }

    /// Cuts the spans wherever the knots demand.
    pub(super) fn refine(&mut self, design: &mut dyn Design, residuals: &[f64]) {
        if self.is_stale && !self.coordinates().is_empty() {
            self.update_cuts();
            design.refine(&mut self.layout, &self.cuts, residuals);
        }
        self.tabulate();
    }

    /// Forgets the spans, which belong to a design that is gone.
    pub(super) fn detach(&mut self) {
        self.layout.spans.clear();
        self.is_stale = true;
    }

    /// Joins the spans that no knot keeps apart any more.
    pub(super) fn coarsen(&mut self, design: &mut dyn Design, residuals: &[f64]) {
        let n_spans = self.layout.spans.len();
        self.update_cuts();
        design.coarsen(&mut self.layout, &self.cuts, residuals);
        self.is_stale |= self.layout.spans.len() < n_spans;
        self.tabulate();
    }

    fn tabulate(&mut self) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let mut supports = std::mem::take(&mut self.supports);
        let mut polynomials = std::mem::take(&mut self.polynomials);
        supports.clear();
        polynomials.clear();
        let span_at =
            |cut: &usize| self.layout.spans.partition_point(|span| span.codes.start < *cut);
        for element in self.elements() {
            let [below, above] = element.tails();
            let start = below.and(element.cuts().first()).map_or(0, span_at);
            let end = above.and(element.cuts().last()).map_or(self.layout.spans.len(), span_at);
            polynomials.extend(self.layout.spans[start..end].iter().map(|span| {
                let interval = element.interval(span.codes.start);
                match span.codes.len() {
                    1 => element.polynomial(interval, self.data().value(span.codes.start), 0.0),
                    _ => element.polynomial(interval, span.origin, 1.0),
                }
            }));
            let (below, above) = (below.unwrap_or(0.0), above.unwrap_or(0.0));
            supports.push(Support { spans: start..end, below, above });
        }
        (self.supports, self.polynomials) = (supports, polynomials);
        self.outside.resize(self.layout.spans.len() + 1, [0.0; 2]);
    }

    /// Adds the polynomials of the function with coordinates `all` to `by_slot`.
    pub(super) fn expand(&mut self, all: &[f64], by_slot: &mut [Powers]) {
        let own = &all[self.coordinates()];
        if own.iter().all(|&coordinate| coordinate == 0.0) {
            return;
        }
        self.outside.fill([0.0; 2]);
        let mut polynomials = self.polynomials.iter();
        for (support, &coordinate) in self.supports.iter().zip(own) {
            for (span, polynomial) in
                self.layout.spans[support.spans.clone()].iter().zip(&mut polynomials)
            {
                let sum = &mut by_slot[span.slot];
                *sum = std::array::from_fn(|power| sum[power] + coordinate * polynomial[power]);
            }
            self.outside[support.spans.start][0] += coordinate * support.below;
            self.outside[support.spans.end][1] += coordinate * support.above;
        }
        let (mut below, mut above) = (0.0, 0.0);
        for (rising, falling) in
            (0..self.layout.spans.len()).zip((0..self.layout.spans.len()).rev())
        {
            above += self.outside[rising][1];
            below += self.outside[falling + 1][0];
            by_slot[self.layout.spans[rising].slot][0] += above;
            by_slot[self.layout.spans[falling].slot][0] += below;
        }
    }

    /// The transpose of [`expand`](Self::expand): turns moments into one sum per coordinate.
    pub(super) fn contract(&mut self, by_slot: &[Powers], all: &mut [f64]) {
        let n_spans = self.layout.spans.len();
        (self.outside[0][0], self.outside[n_spans][1]) = (0.0, 0.0);
        let (mut below, mut above) = (0.0, 0.0);
        for (rising, falling) in (0..n_spans).zip((0..n_spans).rev()) {
            below += by_slot[self.layout.spans[rising].slot][0];
            above += by_slot[self.layout.spans[falling].slot][0];
            (self.outside[rising + 1][0], self.outside[falling][1]) = (below, above);
        }
        let mut polynomials = self.polynomials.iter();
        for (support, sum) in self.supports.iter().zip(&mut all[self.coordinates()]) {
            *sum = support.below * self.outside[support.spans.start][0]
                + support.above * self.outside[support.spans.end][1];
            for (span, [c0, c1, c2, c3]) in
                self.layout.spans[support.spans.clone()].iter().zip(&mut polynomials)
            {
                let [m0, m1, m2, m3] = by_slot[span.slot];
                *sum += (c0 * m0 + c1 * m1) + (c2 * m2 + c3 * m3);
            }
        }
    }

    /// The term's function in the feature's own units, and a constant that goes with it.
    pub(super) fn function(&self, all: &[f64]) -> Result<(Function, f64)> {
        let (data, knots, own) = (self.data(), self.knots.list(), &all[self.coordinates()]);
        if data.family == Family::Levels {
            let effects =
                knots.iter().zip(own).map(|(knot, &effect)| (knot.position as u32, effect));
            let anchor = knots.iter().position(|knot| knot.cut == data.anchor);
            return Ok((
                Function::Levels(effects.collect()),
                anchor.map_or(0.0, |index| -own[index]),
            ));
        }
        let elements: Vec<Element> = self.elements().collect();
        let piece = |interval: usize| {
            let start = knots.get(interval.saturating_sub(1));
            let origin = start.map_or(data.value(data.anchor), |knot| knot.position);
            let end = knots.get(interval).filter(|_| interval > 0);
            let width = end.map_or(1.0, |knot| knot.position - origin);
            let mut sum = [0.0; 4];
            for (index, (element, coordinate)) in elements.iter().zip(own).enumerate() {
                let first_knot = index.saturating_sub(self.n_free);
                let part = element.polynomial(interval.saturating_sub(first_knot), origin, width);
                axpy(*coordinate, &part, &mut sum);
            }
            let scale = 1.0 / (width * data.unit);
            let piece = Piece { origin: origin * data.unit, scale, coefficients: sum };
            if piece.degree() == 0 { Piece::constant(sum[0]) } else { piece }
        };
        let positions = knots.iter().map(|knot| data.raw_position(knot)).collect();
        let spline =
            Spline::new(data.basis().degree, positions, (0..=knots.len()).map(piece).collect());
        let overflow =
            |_| Error::Overflow { what: format!("the function of feature {}", self.layout.index) };
        Ok((Function::Spline(spline.map_err(overflow)?), 0.0))
    }
}

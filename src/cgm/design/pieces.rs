//! Keeping each term's pieces in step with its knots.

use std::ops::Range;

use super::moments::Moments;
use super::{Design, Layout, Owner, Powers, Product, Residuals, Source, Span, Step, middle};
use crate::cgm::data::Data;
use crate::simd;

#[derive(Debug)]
pub(super) struct Pieces<S, const W: usize> {
    source: S,
    moments: Moments<W>,
    total_curvature: f64,
    free_slots: Vec<usize>,
}

impl<S, const W: usize> Pieces<S, W> {
    pub(super) fn new(source: S, n_rows: usize) -> Self {
        Self { source, moments: Moments::new(n_rows), total_curvature: 0.0, free_slots: Vec::new() }
    }

    fn new_span(&mut self, data: &Data, codes: Range<usize>) -> Span {
        let slot = self.free_slots.pop().unwrap_or_else(|| self.moments.add_slot());
        Span { origin: middle(data, &codes), codes, slot }
    }
}

fn n_members(data: &Data, codes: &Range<usize>) -> usize {
    data.members(codes.clone()).iter().map(|rows| rows.len()).sum()
}

impl<S: Source<W>, const W: usize> Design for Pieces<S, W> {
    fn n_slots(&self) -> usize {
        self.moments.gradient.len()
    }

    fn refine(&mut self, layout: &mut Layout, cuts: &[usize], residuals: &[f64]) {
        let Layout { index, ref data, ref mut spans } = *layout;
        let (owner, n_codes) = (Owner { index, data, residuals }, data.n_codes());
        if spans.is_empty() {
            let mut start = 0;
            for &end in cuts.iter().chain([&n_codes]) {
                if end > start {
                    let span = self.new_span(data, start..end);
                    self.source.attach(owner, &span, &mut self.moments);
                    spans.push(span);
                }
                start = end;
            }
        }
        let mut place = 0;
        for &cut in cuts.iter().filter(|&&cut| cut < n_codes) {
            while spans[place].codes.end <= cut {
                place += 1;
            }
            let whole = &mut spans[place];
            if whole.codes.start < cut {
                let mut sides = [whole.codes.start..cut, cut..whole.codes.end];
                sides.sort_by_key(|codes| n_members(data, codes));
                let [smaller, larger] = sides;
                let part = self.new_span(data, smaller);
                whole.codes = larger;
                self.source.split(owner, whole, &part, &mut self.moments);
                spans.insert(place + usize::from(part.codes.start == cut), part);
            }
        }
    }

    fn coarsen(&mut self, layout: &mut Layout, cuts: &[usize], residuals: &[f64]) {
        let Layout { index, ref data, ref mut spans } = *layout;
        for place in (1..spans.len()).rev() {
            if cuts.binary_search(&spans[place].codes.start).is_err() {
                let mut part = spans.remove(place);
                let whole = &mut spans[place - 1];
                let codes = whole.codes.start..part.codes.end;
                if n_members(data, &part.codes) > n_members(data, &whole.codes) {
                    std::mem::swap(whole, &mut part);
                }
                whole.codes = codes;
                self.source.join(Owner { index, data, residuals }, whole, &part, &mut self.moments);
                self.free_slots.push(part.slot);
            }
        }
    }

    fn remove(&mut self, layout: &Layout) {
        self.source.remove(layout);
        self.free_slots.extend(layout.spans.iter().map(|span| span.slot));
    }

    fn load(&mut self, layouts: &[&Layout], polynomials: &[Powers]) {
        self.source.load(layouts, polynomials);
    }

    fn predict(&self, start: usize, eta: &mut [f64]) {
        self.source.predict(start, eta);
    }

    fn measure_gradient(&mut self, layouts: &[&Layout], residuals: &[f64]) {
        self.source.measure_gradient(layouts, residuals, &mut self.moments);
    }

    fn gradient(&self) -> &[Powers] {
        &self.moments.gradient
    }

    fn residuals<'a>(&'a self, feature: usize, measured: &'a [f64]) -> Option<Residuals<'a>> {
        self.source.residuals(feature, [measured, &self.moments.curvature])
    }

    fn advance(&mut self, layouts: &[&Layout], step: Step, measured: &[f64]) {
        self.source.advance(layouts, step, measured, &mut self.moments);
    }

    fn advances_cheaply(&self) -> bool {
        self.source.advances_cheaply(self.n_slots())
    }

    fn curvature_mut(&mut self) -> &mut [f64] {
        &mut self.moments.curvature
    }

    fn curvature(&self) -> &[f64] {
        &self.moments.curvature
    }

    fn measure_hessian(&mut self, layouts: &[&Layout], residuals: &[f64]) {
        self.total_curvature = simd::sum(&self.moments.curvature);
        self.source.measure_hessian(layouts, residuals, &mut self.moments);
    }

    fn multiply(
        &mut self,
        constant: f64,
        polynomials: &[Powers],
        moments: &mut [Powers],
    ) -> Product {
        self.source.multiply(polynomials, &mut self.moments, moments);
        let total = constant * self.total_curvature;
        let mut product = Product { total, magnitude: constant * total };
        for (slot, (polynomial, moments)) in polynomials.iter().zip(moments).enumerate() {
            if constant != 0.0 || *polynomial != [0.0; 4] {
                let own = &self.moments.blocks[slot][slot];
                for power in 0..W {
                    moments[power] += constant * own[0][power];
                    product.total += polynomial[power] * own[0][power];
                    product.magnitude += polynomial[power].powi(2) * own[power][power].abs();
                }
            }
        }
        product
    }

    fn estimates_up_to(&self) -> Option<usize> {
        self.source.estimates_up_to()
    }
}

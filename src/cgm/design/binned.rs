//! Moments for tall data, where a new knot must not cost a visit to its rows.
//!
//! Predictions, the gradient and each term's own block of the Hessian are exact, and come from
//! passes over the rows in order. The blocks between two terms are those of their functions
//! averaged within coarse bins. That leaves the Hessian positive semidefinite and, unless two
//! features agree within their bins, nearly right. It only steers the steps: the loss and the
//! certificate do not depend on it.

use std::collections::HashMap;

use super::lookup::Lookup;
use super::moments::{Block, Moments};
use super::seat::{Residuals, Seat, for_each_part};
use super::tables::{N_BINS, Table, Tables};
use super::{Layout, Owner, Powers, Source, Span, Step, middle};
use crate::cgm::Feature;
use crate::cgm::data::Data;
use crate::parallel;
use crate::simd::{axpy, vectorized};

/// With fewer rows, visiting them is cheaper than going through the tables.
const FEWEST_ROWS: usize = 20_000;
/// The tables may take this many bytes, or else twice as many as the features.
const TABLE_BYTES: usize = 64 << 20;

pub(super) fn pays(features: &[Feature], n_rows: usize) -> bool {
    let fits = |data: &Data| {
        !data.basis().is_smooth() && (data.codes_per_cell > 1 || data.n_codes() <= 1 << 16)
    };
    let n_grouped = features.iter().filter(|feature| feature.data.codes_per_cell > 1).count();
    // The unit tests group small columns, so as to reach this code with few rows.
    (n_rows >= FEWEST_ROWS || cfg!(test))
        && 2 * n_grouped > features.len()
        && features.iter().all(|feature| fits(&feature.data))
}

#[derive(Debug)]
pub(super) struct Binned {
    /// By feature, for those that are or were in the model.
    seats: Vec<Option<Seat>>,
    /// The features in the model.
    seated: Vec<usize>,
    tables: Tables,
    most_terms: usize,
    /// By slot.
    shares: Vec<Share>,
    /// For each term in the model.
    functions: Vec<Lookup>,
}

/// The means of 1 and u, taken as 0 outside a piece, in each bin that it reaches into.
#[derive(Clone, Debug, Default)]
struct Share {
    first_bin: usize,
    means: Vec<[f64; 2]>,
}

impl Binned {
    pub(super) fn new(n_features: usize, n_rows: usize) -> Self {
        let table = size_of::<Table>();
        Self {
            seats: (0..n_features).map(|_| None).collect(),
            seated: Vec::new(),
            tables: Tables::default(),
            most_terms: (TABLE_BYTES / table).isqrt().max(2 * size_of::<f64>() * n_rows / table),
            shares: Vec::new(),
            functions: Vec::new(),
        }
    }

    fn seat(&self, feature: usize) -> &Seat {
        self.seats[feature].as_ref().expect("a term's feature has a seat")
    }

    fn seat_mut(&mut self, feature: usize) -> &mut Seat {
        self.seats[feature].as_mut().expect("a term's feature has a seat")
    }

    fn complete_tables(&mut self, feature: usize, curvature: &[f64]) {
        if self.tables.len() > self.most_terms.pow(2) {
            self.tables.retain(|feature| self.seated.contains(&feature));
        }
        let bins = |index: usize| self.seats[index].as_ref().map(|seat| (index, &seat.bins));
        if let Some(own) = bins(feature) {
            self.tables.complete(
                own,
                self.seated.iter().filter_map(|&index| bins(index)),
                curvature,
            );
        }
    }

    /// Measures a piece's gradient, its own block and its share of each bin.
    fn measure_own(&mut self, term: Owner, span: &Span, into: &mut Moments<2>) {
        self.shares.resize(into.gradient.len(), Share::default());
        let mut share = std::mem::take(&mut self.shares[span.slot]);
        let (seat, cells) = (self.seat(term.index), term.data.cells());
        let bin = |code: usize| usize::from(seat.bins.of_cell[cells.containing(code)]);
        share.first_bin = bin(span.codes.start);
        share.means.clear();
        share.means.resize(bin(span.codes.end - 1) + 1 - share.first_bin, [0.0; 2]);
        let mut own = [0.0; 3];
        let curvature = |row: usize, _, _| into.curvature[row];
        for_each_part(term.data, span, &seat.curvature, curvature, |cell, moments| {
            let bin = usize::from(seat.bins.of_cell[cell]);
            let means = &mut share.means[bin - share.first_bin];
            (0..2).for_each(|power| means[power] += moments[power] * seat.bin_scales[bin]);
            (0..3).for_each(|power| own[power] += moments[power]);
        });
        into.blocks[span.slot][span.slot] = Block([[own[0], own[1]], [own[1], own[2]]]);
        into.gradient[span.slot] =
            seat.view(term.residuals, &into.curvature).gradient(term.data, span);
        self.shares[span.slot] = share;
    }

    /// Measures a piece's blocks with all others, but not their mirror images.
    fn measure_cross(&self, feature: usize, slot: usize, into: &mut Moments<2>) {
        let (share, blocks) = (&self.shares[slot], &mut into.blocks[slot]);
        let own = blocks[slot];
        blocks.fill(Block::ZERO);
        blocks[slot] = own;
        vectorized(
            #[inline(always)]
            || {
                for &other in self.seated.iter().filter(|&&other| other != feature) {
                    let mut by_bin = [[0.0; N_BINS]; 2];
                    let rows = &self.tables.get(feature, other)[share.first_bin..];
                    for (means, row) in share.means.iter().zip(rows) {
                        (0..2).for_each(|power| axpy(means[power], row, &mut by_bin[power]));
                    }
                    for &other_slot in &self.seat(other).slots {
                        let (other, mut block) = (&self.shares[other_slot], [[0.0; 2]; 2]);
                        for (means, bin) in other.means.iter().zip(other.first_bin..N_BINS) {
                            (0..2).for_each(|power| {
                                axpy(by_bin[power][bin], means, &mut block[power])
                            });
                        }
                        blocks[other_slot] = Block(block);
                    }
                }
            },
        );
    }

    /// The mean in each bin of one term's part of a function.
    fn bin_means(&self, layout: &Layout, polynomials: &[Powers]) -> [f64; N_BINS] {
        let mut sums = [0.0; N_BINS];
        for span in &layout.spans {
            let (share, [value, slope, ..]) = (&self.shares[span.slot], polynomials[span.slot]);
            for (sum, [one, u]) in sums[share.first_bin..].iter_mut().zip(&share.means) {
                *sum += value * one + slope * u;
            }
        }
        sums
    }

    /// Has `update` change each term's histogram of residuals, and reads the gradient off them.
    fn update_seats(
        &mut self,
        layouts: &[&Layout],
        residuals: &[f64],
        into: &mut Moments<2>,
        update: impl Fn(&Layout, &mut Seat, &[f64]) + Sync,
    ) {
        let gradients = parallel::map(seats_of(&mut self.seats, layouts), |(layout, seat)| {
            update(layout, seat, &into.curvature);
            let view = seat.view(residuals, &into.curvature);
            let measure = |span: &Span| (span.slot, view.gradient(&layout.data, span));
            layout.spans.iter().map(measure).collect::<Vec<_>>()
        });
        gradients.into_iter().flatten().for_each(|(slot, moments)| into.gradient[slot] = moments);
    }

    fn measure(&mut self, term: Owner, span: &Span, into: &mut Moments<2>) {
        self.measure_own(term, span, into);
        self.measure_cross(term.index, span.slot, into);
        into.mirror(span.slot);
    }
}

impl Source<2> for Binned {
    fn attach(&mut self, term: Owner, span: &Span, into: &mut Moments<2>) {
        let seat = self.seats[term.index].get_or_insert_with(|| Seat::new(term.data));
        seat.slots.push(span.slot);
        if seat.slots.len() == 1 {
            seat.take(term.data, term.residuals, &into.curvature);
            self.seated.push(term.index);
            self.complete_tables(term.index, &into.curvature);
        }
        self.measure(term, span, into);
    }

    fn split(&mut self, term: Owner, whole: &mut Span, part: &Span, into: &mut Moments<2>) {
        self.seat_mut(term.index).slots.push(part.slot);
        whole.origin = middle(term.data, &whole.codes);
        self.measure(term, part, into);
        self.measure(term, whole, into);
    }

    fn join(&mut self, term: Owner, whole: &mut Span, part: &Span, into: &mut Moments<2>) {
        self.seat_mut(term.index).slots.retain(|&slot| slot != part.slot);
        self.measure(term, whole, into);
    }

    fn remove(&mut self, layout: &Layout) {
        self.seated.retain(|&feature| feature != layout.index);
        self.seats[layout.index].iter_mut().for_each(|seat| seat.slots.clear());
    }

    fn load(&mut self, layouts: &[&Layout], polynomials: &[Powers]) {
        self.functions.clear();
        self.functions.extend(layouts.iter().map(|layout| Lookup::new(layout, polynomials)));
    }

    fn predict(&self, start: usize, eta: &mut [f64]) {
        self.functions.iter().for_each(|function| function.add_to(start, eta));
    }

    fn measure_gradient(&mut self, layouts: &[&Layout], residuals: &[f64], into: &mut Moments<2>) {
        self.update_seats(layouts, residuals, into, |layout, seat, _| {
            seat.set_residuals(&layout.data, residuals);
        });
    }

    fn advance(
        &mut self,
        layouts: &[&Layout],
        step: Step,
        residuals: &[f64],
        into: &mut Moments<2>,
    ) {
        let means: Vec<_> =
            layouts.iter().map(|layout| self.bin_means(layout, step.polynomials)).collect();
        let others = parallel::map(layouts, |layout| {
            let mut sums = [0.0; N_BINS];
            let others =
                layouts.iter().zip(&means).filter(|(other, _)| other.index != layout.index);
            vectorized(
                #[inline(always)]
                || {
                    for (other, means) in others {
                        for (&mean, row) in
                            means.iter().zip(self.tables.get(other.index, layout.index))
                        {
                            axpy(mean, row, &mut sums);
                        }
                    }
                },
            );
            let scales = &self.seat(layout.index).bin_scales;
            (layout.index, std::array::from_fn(|bin| step.constant + sums[bin] * scales[bin]))
        });
        let others: HashMap<usize, [f64; N_BINS]> = others.into_iter().collect();
        self.update_seats(layouts, residuals, into, |layout, seat, curvature| {
            let own = Lookup::new(layout, step.polynomials);
            seat.advance(&layout.data, own, others[&layout.index], curvature);
        });
    }

    fn measure_hessian(&mut self, layouts: &[&Layout], residuals: &[f64], into: &mut Moments<2>) {
        self.tables.retain(|_| false);
        self.seats.iter_mut().flatten().for_each(|seat| seat.curvature.clear());
        parallel::map(seats_of(&mut self.seats, layouts), |(layout, seat)| {
            seat.set_curvature(&layout.data, &into.curvature);
        });
        for layout in layouts {
            self.complete_tables(layout.index, &into.curvature);
            layout
                .spans
                .iter()
                .for_each(|span| self.measure_own(layout.owner(residuals), span, into));
        }
        for layout in layouts {
            layout.spans.iter().for_each(|span| self.measure_cross(layout.index, span.slot, into));
        }
    }

    fn residuals<'a>(&'a self, feature: usize, rows: [&'a [f64]; 2]) -> Option<Residuals<'a>> {
        let seat = self.seats[feature].as_ref().filter(|seat| !seat.slots.is_empty());
        seat.map(|seat| seat.view(rows[0], rows[1]))
    }

    fn estimates_up_to(&self) -> Option<usize> {
        Some(self.most_terms)
    }
}

fn seats_of<'a>(
    seats: &'a mut [Option<Seat>],
    layouts: &'a [&Layout],
) -> impl Iterator<Item = (&'a Layout, &'a mut Seat)> {
    seats.iter_mut().enumerate().filter_map(|(index, seat)| {
        let seat = seat.as_mut()?;
        Some((*layouts.iter().find(|layout| layout.index == index)?, seat))
    })
}

//! What the binned design keeps for one feature: histograms of the residuals and the curvature.
//!
//! The histogram of the residuals can be moved along with a step, as the quadratic model
//! predicts, so that the next knots can be looked for without a pass over the rows.

use std::ops::Range;

use super::lookup::Lookup;
use super::moments::powers;
use super::tables::{Bins, N_BINS};
use super::{Powers, Span};
use crate::cgm::cells::Tally;
use crate::cgm::data::Data;
use crate::parallel;

#[derive(Debug)]
pub(super) struct Seat {
    pub bins: Bins,
    pub residuals: Vec<Tally>,
    /// Empty if out of date.
    pub curvature: Vec<Tally>,
    /// One over the curvature in each bin.
    pub bin_scales: [f64; N_BINS],
    /// Those of the term's pieces.
    pub slots: Vec<usize>,
    /// The steps since the residuals were measured.
    steps: Vec<Step>,
}

/// A change of η as one feature sees it: its own part exactly, and the rest averaged by bin.
#[derive(Debug)]
struct Step {
    own: Lookup,
    others: [f64; N_BINS],
}

/// A feature's view of the residuals.
#[derive(Clone, Copy)]
pub(in crate::cgm) struct Residuals<'a> {
    /// Over the feature's cells.
    pub tallies: &'a [Tally],
    measured: &'a [f64],
    /// With the curvature of each row, if there have been steps since.
    seat: Option<(&'a Seat, &'a [f64])>,
}

impl<'a> Residuals<'a> {
    pub(in crate::cgm) fn measured(tallies: &'a [Tally], measured: &'a [f64]) -> Self {
        Self { tallies, measured, seat: None }
    }

    /// The residual of a row that has the value `x` and lies in `cell`.
    #[inline(always)]
    pub(in crate::cgm) fn at(&self, row: usize, x: f64, cell: usize) -> f64 {
        let Some((seat, curvature)) = self.seat else { return self.measured[row] };
        let bin = usize::from(seat.bins.of_cell[cell]);
        let change = |step: &Step| {
            step.others[bin] + step.own.line(cell).map_or_else(|| step.own.at(x), |line| line.at(x))
        };
        self.measured[row] + curvature[row] * seat.steps.iter().map(change).sum::<f64>()
    }

    pub(super) fn gradient(&self, data: &Data, span: &Span) -> Powers {
        let mut sums = [0.0; 4];
        let residual = |row, x, cell| self.at(row, x, cell);
        for_each_part(data, span, self.tallies, residual, |_, moments| {
            (0..2).for_each(|power| sums[power] += moments[power]);
        });
        sums
    }
}

impl Seat {
    pub(super) fn new(data: &Data) -> Self {
        let (residuals, curvature, slots, steps) = Default::default();
        let (bins, bin_scales) = (Bins::new(data.cells()), [0.0; N_BINS]);
        Self { bins, residuals, curvature, bin_scales, slots, steps }
    }

    pub(super) fn view<'a>(&'a self, measured: &'a [f64], curvature: &'a [f64]) -> Residuals<'a> {
        let seat = (!self.steps.is_empty()).then_some((self, curvature));
        Residuals { tallies: &self.residuals, measured, seat }
    }

    /// Brings both histograms up to date for a term that enters.
    pub(super) fn take(&mut self, data: &Data, residuals: &[f64], curvature: &[f64]) {
        if !self.curvature.is_empty() {
            return self.set_residuals(data, residuals);
        }
        let mut tallies = std::mem::take(&mut self.residuals);
        let tally = || data.tally_residuals(residuals, &mut tallies);
        parallel::join(tally, || self.set_curvature(data, curvature));
        self.residuals = tallies;
        self.steps.clear();
    }

    pub(super) fn set_residuals(&mut self, data: &Data, residuals: &[f64]) {
        data.tally_residuals(residuals, &mut self.residuals);
        self.steps.clear();
    }

    pub(super) fn set_curvature(&mut self, data: &Data, curvature: &[f64]) {
        data.tally_curvature(curvature, &mut self.curvature);
        let mut sums = [0.0; N_BINS];
        for (tally, &bin) in self.curvature.iter().zip(&self.bins.of_cell) {
            sums[usize::from(bin)] += tally.sum;
        }
        self.bin_scales = sums.map(|sum| if sum > 0.0 { 1.0 / sum } else { 0.0 });
    }

    /// Moves the histogram along a step: the feature's `own` part, and the `others` by bin.
    pub(super) fn advance(
        &mut self,
        data: &Data,
        own: Lookup,
        others: [f64; N_BINS],
        curvature: &[f64],
    ) {
        let cells = self.residuals.iter_mut().zip(&self.curvature).zip(&self.bins.of_cell);
        for (cell, ((tally, h), &bin)) in cells.enumerate() {
            let (value, slope) =
                own.line(cell).map_or((0.0, 0.0), |line| (line.at(h.origin), line.slope));
            let value = value + others[usize::from(bin) % N_BINS];
            tally.sum += value * h.sum + slope * h.first;
            tally.first += value * h.first + slope * h.extra;
            if own.line(cell).is_none() {
                for &row in data.ranking.rows(data.cells().codes(cell)) {
                    let x = data.by_row()[row as usize];
                    let change = curvature[row as usize] * own.at(x);
                    tally.sum += change;
                    tally.first += change * (x - h.origin);
                }
            }
        }
        self.steps.push(Step { own, others });
    }
}

/// Visits each cell of a piece with the moments there, about the piece's origin. They come from
/// the cell's tally or, if the piece has only some of its rows, from `value(row, x, cell)`.
#[inline(always)]
pub(super) fn for_each_part(
    data: &Data,
    span: &Span,
    tallies: &[Tally],
    value: impl Fn(usize, f64, usize) -> f64,
    mut visit: impl FnMut(usize, [f64; 3]),
) {
    let cells = data.cells();
    let Range { start, end } = span.codes;
    let (first, last) = (cells.containing(start), cells.containing(end - 1));
    for (cell, tally) in (first..).zip(&tallies[first..=last]) {
        let is_whole = |codes: Range<usize>| start <= codes.start && codes.end <= end;
        if (first < cell && cell < last) || is_whole(cells.codes(cell)) {
            let shift = tally.origin - span.origin;
            let first = tally.first + shift * tally.sum;
            visit(cell, [tally.sum, first, tally.extra + shift * (tally.first + first)]);
        } else {
            let (codes, by_row, mut moments) = (cells.codes(cell), data.by_row(), [0.0; 3]);
            for &row in data.ranking.rows(codes.start.max(start)..codes.end.min(end)) {
                let x = by_row[row as usize];
                let powers = powers::<3>(value(row as usize, x, cell), x - span.origin);
                (0..3).for_each(|power| moments[power] += powers[power]);
            }
            visit(cell, moments);
        }
    }
}

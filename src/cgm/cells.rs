//! A column's codes in a few thousand groups, so that a pass can go through the rows in order.
//!
//! Visiting a tall column in sorted order reads the residuals at random. A histogram over cells
//! reads everything in sequence, and gives sums that are exact at the cells' boundaries.

use std::ops::Range;

use super::data::Data;
use crate::simd::streamed;

/// Fewer rows fit in the cache, where the sorted order is as fast.
const FEWEST_ROWS: usize = 6000;
/// Cells per square root of the rows. This keeps what a cell can hide a fixed share of λ.
const CELLS_PER_ROOT: f64 = 4.0;
/// With the cuts at wide gaps, this many still fit in a `u16`.
const MOST_CELLS: usize = 16_000;
/// A gap this much wider than the cell beside it would swamp the distances within that cell.
const WIDE_GAP: f64 = 1e3;

/// How many codes a cell should hold: 1 unless grouping pays.
pub(super) fn codes_per_cell(n_rows: usize, n_codes: usize) -> usize {
    let n_cells = ((CELLS_PER_ROOT * (n_rows as f64).sqrt()) as usize).min(MOST_CELLS);
    if n_rows < FEWEST_ROWS || n_codes < 2 * n_cells { 1 } else { n_codes.div_ceil(n_cells) }
}

#[derive(Debug)]
pub(super) struct Cells {
    /// The first code of each cell, and then the number of codes. The anchor and the last code
    /// have cells of their own.
    firsts: Vec<u32>,
    /// The value and the price at each cell's first code.
    pub origins: Vec<f64>,
    pub prices: Vec<f64>,
    pub least_prices: Vec<f64>,
    pub of_row: Vec<u16>,
}

/// Sums over a cell's rows, with u the distance from its origin.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Tally {
    /// Σ v.
    pub sum: f64,
    /// Σ v·u.
    pub first: f64,
    /// Σ |v| for residuals, and Σ v·u² for curvatures.
    pub extra: f64,
    pub origin: f64,
}

impl Cells {
    /// There must be at most 2¹⁶ of them.
    pub(super) fn new(data: &Data) -> Self {
        let (values, size) = (data.values(), data.codes_per_cell);
        let last = values.len() - 1;
        let is_wide = |code: usize| {
            let gap = (values[code] - values[code - 1]) / WIDE_GAP;
            (code > size && gap > values[code - 1] - values[code - 1 - size])
                || (code + size <= last && gap > values[code + size] - values[code])
        };
        let mut firsts = vec![0];
        let mut next = size;
        for code in 1..=last {
            let is_special = code == last || code == data.anchor || code == data.anchor + 1;
            if code == next || is_special || is_wide(code) {
                firsts.push(code as u32);
                next = code + size;
            }
        }
        let at_firsts = |all: &[f64]| firsts.iter().map(|&code| all[code as usize]).collect();
        let (origins, prices) = (at_firsts(values), at_firsts(&data.prices));
        firsts.push(values.len() as u32);
        let (least_prices, of_row) = (Vec::new(), vec![0; data.ranking.n_rows()]);
        let mut cells = Self { firsts, origins, prices, least_prices, of_row };
        for cell in 0..cells.len() {
            let codes = cells.codes(cell);
            let prices = data.prices[codes.clone()].iter();
            let least = prices.map(|price| price.to_bits()).min().unwrap_or_default();
            cells.least_prices.push(f64::from_bits(least));
            data.ranking
                .rows(codes)
                .iter()
                .for_each(|&row| cells.of_row[row as usize] = cell as u16);
        }
        cells
    }

    pub(super) fn len(&self) -> usize {
        self.origins.len()
    }

    pub(super) fn codes(&self, cell: usize) -> Range<usize> {
        self.firsts[cell] as usize..self.firsts[cell + 1] as usize
    }

    pub(super) fn firsts(&self) -> &[u32] {
        &self.firsts[..self.len()]
    }

    pub(super) fn containing(&self, code: usize) -> usize {
        self.firsts.partition_point(|&first| first as usize <= code) - 1
    }
}

impl Data {
    /// The histogram of the residuals.
    pub(super) fn tally_residuals(&self, residuals: &[f64], tallies: &mut Vec<Tally>) {
        self.tally(residuals, tallies, |residual, _| residual.abs());
    }

    pub(super) fn tally_curvature(&self, curvature: &[f64], tallies: &mut Vec<Tally>) {
        self.tally(curvature, tallies, |curvature, distance| curvature * distance * distance);
    }

    #[inline(always)]
    fn tally(&self, values: &[f64], tallies: &mut Vec<Tally>, extra: impl Fn(f64, f64) -> f64) {
        let cells = self.cells();
        tallies.clear();
        tallies.extend(cells.origins.iter().map(|&origin| Tally { origin, ..Tally::default() }));
        let tallies = &mut tallies[..];
        if self.codes_per_cell == 1 {
            let rows = cells.of_row.iter().zip(values);
            return rows.for_each(|(&cell, value)| tallies[usize::from(cell)].sum += value);
        }
        let blocks = streamed(&cells.of_row).zip(streamed(values)).zip(streamed(self.by_row()));
        for ((cells, values), xs) in blocks {
            for ((&cell, &value), x) in cells.iter().zip(values).zip(xs) {
                let tally = &mut tallies[usize::from(cell)];
                let distance = x - tally.origin;
                tally.sum += value;
                tally.first += value * distance;
                tally.extra += extra(value, distance);
            }
        }
    }
}

//! A piecewise-linear function of one feature, laid out for evaluating it on rows in order.

use std::sync::Arc;

use super::{Layout, Powers};
use crate::cgm::data::Data;

/// Marks a cell with a knot inside.
const CUT: u16 = u16::MAX;

#[derive(Debug)]
pub(super) struct Lookup {
    data: Arc<Data>,
    /// The piece that each cell lies in, or `CUT`.
    by_cell: Vec<u16>,
    lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    value: f64,
    pub slope: f64,
    origin: f64,
    /// The lowest value of its piece.
    start: f64,
}

impl Line {
    #[inline(always)]
    pub(super) fn at(&self, x: f64) -> f64 {
        self.value + self.slope * (x - self.origin)
    }
}

impl Lookup {
    /// The layout must have pieces.
    pub(super) fn new(layout: &Layout, polynomials: &[Powers]) -> Self {
        let (data, cells) = (&layout.data, layout.data.cells());
        let (mut by_cell, mut lines) = (Vec::with_capacity(cells.len()), Vec::new());
        for span in &layout.spans {
            let last = cells.containing(span.codes.end - 1);
            by_cell.resize(last + 1, lines.len() as u16);
            if cells.codes(last).end > span.codes.end {
                by_cell[last] = CUT;
            }
            let [value, slope, ..] = polynomials[span.slot];
            lines.push(Line {
                value,
                slope,
                origin: span.origin,
                start: data.value(span.codes.start),
            });
        }
        Self { data: data.clone(), by_cell, lines }
    }

    /// The function on a cell, unless a knot lies inside.
    #[inline(always)]
    pub(super) fn line(&self, cell: usize) -> Option<&Line> {
        self.lines.get(usize::from(self.by_cell[cell]))
    }

    /// The function at a value of the column.
    #[cold]
    pub(super) fn at(&self, x: f64) -> f64 {
        self.lines[self.lines.partition_point(|line| line.start <= x) - 1].at(x)
    }

    /// Adds the function to the rows from `start` on.
    pub(super) fn add_to(&self, start: usize, eta: &mut [f64]) {
        let cells = self.data.cells();
        let rows = eta.iter_mut().zip(&cells.of_row[start..]);
        if self.data.codes_per_cell == 1 {
            let lines = self.by_cell.iter().map(|&piece| &self.lines[usize::from(piece)]);
            let values: Vec<f64> = lines.zip(&cells.origins).map(|(line, &x)| line.at(x)).collect();
            return rows.for_each(|(eta, &cell)| *eta += values[usize::from(cell)]);
        }
        let (by_cell, lines) = (&self.by_cell[..], &self.lines[..]);
        for ((eta, &cell), &x) in rows.zip(&self.data.by_row()[start..]) {
            *eta += match lines.get(usize::from(by_cell[usize::from(cell)])) {
                Some(line) => line.at(x),
                None => self.at(x),
            };
        }
    }
}

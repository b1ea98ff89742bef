//! What the solver reads of a feature.

use std::ops::Range;
use std::sync::OnceLock;

use super::cells::Cells;
use super::column::Ranking;
use super::{Basis, Column, Shape, Tails};

/// The atoms that a feature offers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    Spline(Basis),
    /// The indicator of each distinct value.
    Levels,
}

/// An atom without its weight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Knot {
    pub position: f64,
    /// The first code at or above `position`.
    pub cut: usize,
    /// The sign that the weight must keep.
    pub sign: f64,
    /// The price before the feature's penalty factor.
    pub price: f64,
}

/// A column, with its values divided by `unit`, and its atoms.
#[derive(Debug)]
pub(super) struct Data {
    pub family: Family,
    pub ranking: Ranking,
    /// A power of two near the typical spread, so that dividing by it is exact.
    pub unit: f64,
    /// The code at which the solver holds the function at zero. Its rows cost no work.
    pub anchor: usize,
    /// The price of an atom at each code. Empty if the column is constant.
    pub prices: Vec<f64>,
    /// More than 1 if the column is scanned by cells.
    pub codes_per_cell: usize,
    /// At least one of the two is there, and the other is derived when it is first needed.
    by_code: OnceLock<Vec<f64>>,
    by_row: OnceLock<Vec<f64>>,
    cells: OnceLock<Cells>,
}

impl Data {
    pub(super) fn new(
        family: Family,
        Column { values, ranking }: Column,
        unit: f64,
        prices: Vec<f64>,
        codes_per_cell: usize,
    ) -> Self {
        let counts = ranking.starts.array_windows().map(|[start, end]| (end - start) as usize);
        let common = counts.enumerate().filter(|&(_, count)| count > ranking.n_rows() / 8);
        let mode = common.max_by_key(|&(_, count)| count);
        let anchor = mode.map_or(values.len() / 2, |(code, _)| code);
        let (by_code, by_row, cells) = (values.into(), OnceLock::new(), OnceLock::new());
        let mut data = Self {
            family,
            ranking,
            unit,
            anchor,
            prices,
            codes_per_cell: 1,
            by_code,
            by_row,
            cells,
        };
        if codes_per_cell > 1 && family != Family::Levels && data.basis().has_simple_vertices() {
            data.codes_per_cell = codes_per_cell;
            // Such a column is read by row, and one copy of a tall column is enough.
            data.cells();
            data.by_row();
            data.by_code.take();
        }
        data
    }

    pub(super) fn is_constant(&self) -> bool {
        self.prices.is_empty()
    }

    /// Levels count as steps: like them they are piecewise constant and unconstrained.
    pub(super) fn basis(&self) -> Basis {
        match self.family {
            Family::Spline(basis) => basis,
            Family::Levels => Basis { degree: 0, tails: Tails::Flat, shape: Shape::Any },
        }
    }

    pub(super) fn n_codes(&self) -> usize {
        self.ranking.n_codes()
    }

    /// The value of each code.
    pub(super) fn values(&self) -> &[f64] {
        self.by_code.get_or_init(|| (0..self.n_codes()).map(|code| self.value(code)).collect())
    }

    /// Unlike [`values`](Self::values), this never makes a second copy.
    pub(super) fn value(&self, code: usize) -> f64 {
        match self.by_code.get() {
            Some(values) => values[code],
            None => self.by_row()[self.ranking.order[self.ranking.start(code)] as usize],
        }
    }

    /// The value of each row.
    pub(super) fn by_row(&self) -> &[f64] {
        self.by_row.get_or_init(|| {
            let (values, mut by_row) = (self.values(), vec![0.0; self.ranking.n_rows()]);
            self.ranking.entries().for_each(|(code, row)| by_row[row as usize] = values[code]);
            by_row
        })
    }

    pub(super) fn cells(&self) -> &Cells {
        self.cells.get_or_init(|| Cells::new(self))
    }

    pub(super) fn knot(&self, code: usize, sign: f64) -> Knot {
        Knot { position: self.value(code), cut: code, sign, price: self.prices[code] }
    }

    /// A knot anywhere within the range of the values.
    pub(super) fn knot_at(&self, position: f64, sign: f64) -> Knot {
        let cut = self.values().partition_point(|&value| value < position);
        self.knot_below(cut.min(self.n_codes() - 1), position, sign)
    }

    /// The same, given the first code at or above `position`.
    pub(super) fn knot_below(&self, cut: usize, position: f64, sign: f64) -> Knot {
        let values = self.values();
        if cut == 0 || position >= values[cut] {
            return self.knot(cut, sign);
        }
        let share = (position - values[cut - 1]) / (values[cut] - values[cut - 1]);
        let price = (1.0 - share) * self.prices[cut - 1] + share * self.prices[cut];
        Knot { position, cut, sign, price }
    }

    /// A knot's position in the feature's own units. A step rises midway between two values.
    pub(super) fn raw_position(&self, knot: &Knot) -> f64 {
        let is_step = self.family != Family::Levels && self.basis().degree == 0;
        if is_step && knot.cut > 0 {
            let below = self.value(knot.cut - 1);
            return below.midpoint(knot.position).max(below.next_up()) * self.unit;
        }
        knot.position * self.unit
    }

    /// The rows of `codes` below and above the anchor.
    pub(super) fn members(&self, codes: Range<usize>) -> [&[u32]; 2] {
        let within = |code: usize| code.clamp(codes.start, codes.end);
        let sides = [codes.start..within(self.anchor), within(self.anchor + 1)..codes.end];
        sides.map(|side| self.ranking.rows(side))
    }
}

//! The scan of a tall column: cell by cell, and code by code only where that could matter.
//!
//! A histogram gives g exactly at each cell's first code, and a bound on it inside the cell. A cell
//! is *opened* if by that bound it could hold an atom of a vertex that beats the best one found.

use super::pair::{self, Sites, allowed_sites};
use super::scan::Profile;
use crate::cgm::cells::Tally;
use crate::cgm::data::{Data, Knot};
use crate::cgm::design::Residuals;

/// The codes that the oracle looks at.
#[derive(Debug, Default)]
pub(super) struct Coarse {
    codes: Vec<u32>,
    values: Vec<f64>,
    prices: Vec<f64>,
    /// Over the rows from each code up to the next: Σ r, and Σ r·(x − the code's value).
    sums: Vec<[f64; 2]>,
    /// By cell: bounds on g − λ·price from above and on g + λ·price from below.
    highs: Vec<f64>,
    lows: Vec<f64>,
    is_open: Vec<bool>,
}

/// What to look for.
#[derive(Clone, Copy)]
pub(super) struct Focus<'a> {
    /// Their codes must be among the sites.
    pub held: &'a [Knot],
    /// A guess at the feature's λ.
    pub lambda: f64,
    /// By how much the bound on λ may exceed it.
    pub slack: f64,
}

impl Coarse {
    /// Chooses the sites and writes their `profile`. Returns a λ that no vertex with an atom on
    /// another code exceeds.
    #[inline(always)]
    pub(super) fn scan(
        &mut self,
        data: &Data,
        residuals: Residuals,
        focus: Focus,
        profile: &mut Profile,
    ) -> f64 {
        let tallies = residuals.tallies;
        self.is_open.clear();
        self.is_open.resize(tallies.len(), false);
        self.list_sites(data, residuals, profile);
        if data.codes_per_cell == 1 {
            return 0.0;
        }
        let (lambda, _) = pair::best_vertex(self.sites(data), profile.g(), focus.lambda, 0.0);
        let level = lambda + focus.slack.min(1e-2 * lambda);
        self.bound_cells(data, tallies, profile.g(), level);
        self.open_suspects(data);
        let cells = data.cells();
        for knot in focus.held {
            let cell = cells.containing(knot.cut);
            self.is_open[cell] |= cells.codes(cell).start != knot.cut;
        }
        if self.is_open.contains(&true) {
            self.list_sites(data, residuals, profile);
        }
        level
    }

    pub(super) fn sites(&self, data: &Data) -> Sites<'_> {
        Sites { basis: data.basis(), values: &self.values, prices: &self.prices }
    }

    pub(super) fn site_of(&self, code: usize) -> usize {
        self.codes.partition_point(|&listed| (listed as usize) < code)
    }

    pub(super) fn code_of(&self, site: usize) -> usize {
        self.codes[site] as usize
    }

    #[inline(always)]
    fn list_sites(&mut self, data: &Data, residuals: Residuals, profile: &mut Profile) {
        let (cells, tallies) = (data.cells(), residuals.tallies);
        self.codes.clear();
        self.values.clear();
        self.prices.clear();
        self.sums.clear();
        let mut start = 0;
        while start < cells.len() {
            let n_closed = self.is_open[start..].iter().take_while(|&&is_open| !is_open).count();
            let closed = start..start + n_closed;
            self.codes.extend_from_slice(&cells.firsts()[closed.clone()]);
            self.values.extend_from_slice(&cells.origins[closed.clone()]);
            self.prices.extend_from_slice(&cells.prices[closed.clone()]);
            self.sums.extend(tallies[closed.clone()].iter().map(|tally| [tally.sum, tally.first]));
            if closed.end < cells.len() {
                let (codes, x) = (cells.codes(closed.end), data.by_row());
                let rows = || codes.clone().map(|code| data.ranking.rows(code..code + 1));
                let sum = |rows: &[u32]| {
                    rows.iter()
                        .map(|&row| residuals.at(row as usize, x[row as usize], closed.end))
                        .sum()
                };
                self.codes.extend(codes.start as u32..codes.end as u32);
                self.values.extend(rows().map(|rows| x[rows[0] as usize]));
                self.prices.extend_from_slice(&data.prices[codes.clone()]);
                self.sums.extend(rows().map(|rows| [sum(rows), 0.0]));
            }
            start = closed.end + 1;
        }
        profile.scan_sums(data, &self.values, &self.sums, self.site_of(data.anchor));
    }

    /// Within a cell, only negative residuals lift g and only positive ones lower it: by their sum
    /// for steps, and for hinges by at most a quarter of the cell's width times that.
    #[inline(always)]
    fn bound_cells(&mut self, data: &Data, tallies: &[Tally], g: &[f64], level: f64) {
        let (cells, basis, last) = (data.cells(), data.basis(), g.len() - 1);
        self.highs.resize(last + 1, 0.0);
        self.lows.resize(last + 1, 0.0);
        let (origins, prices) = (&cells.origins[..=last], &cells.least_prices[..=last]);
        let (highs, lows, tallies) =
            (&mut self.highs[..=last], &mut self.lows[..=last], &tallies[..=last]);
        for cell in 0..last {
            let Tally { sum, extra: size, .. } = tallies[cell];
            let reach =
                if basis.degree == 0 { 0.5 } else { 0.125 * (origins[cell + 1] - origins[cell]) };
            let (left, right, cost) = (g[cell], g[cell + 1], level * prices[cell]);
            let (low, high) = if left < right { (left, right) } else { (right, left) };
            let (low, high) = if basis.degree == 0 { (left, left) } else { (low, high) };
            highs[cell] = high + reach * (size - sum) - cost;
            lows[cell] = low - reach * (size + sum) + cost;
        }
        (highs[last], lows[last]) =
            (g[last] - level * prices[last], g[last] + level * prices[last]);
        for (sign, bounds) in [(-1.0, highs), (1.0, lows)] {
            let [first, second] = allowed_sites(basis, sign, last + 1);
            let end = if second.is_empty() { last + 1 } else { second.start };
            bounds[first.end..end].fill(sign * f64::INFINITY);
        }
    }

    /// A negative atom pays only with a positive partner whose bound is below its own.
    #[inline(always)]
    fn open_suspects(&mut self, data: &Data) {
        let cells = self.is_open.iter_mut().zip(self.highs.iter().zip(&self.lows));
        let Some(direction) = data.basis().slope_sign() else {
            let (lowest, highest) = match data.basis().order() {
                0 => (0.0, 0.0),
                _ => (-pair::largest(&self.lows, -1.0), pair::largest(&self.highs, 1.0)),
            };
            return cells
                .for_each(|(is_open, (&high, &low))| *is_open = high > lowest || low < highest);
        };
        // In a monotone ramp, the positive atom is at the end where the function is lower.
        let n_cells = self.is_open.len();
        let rising = |step: usize| if direction > 0.0 { step } else { n_cells - 1 - step };
        let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
        for step in 0..n_cells {
            let (up, down) = (rising(step), rising(n_cells - 1 - step));
            (lowest, highest) = (lowest.min(self.lows[up]), highest.max(self.highs[down]));
            self.is_open[up] |= self.highs[up] > lowest;
            self.is_open[down] |= self.lows[down] < highest;
        }
    }
}

//! A Gram matrix XᵀDX that grows as columns are added.
//!
//! A general matrix product would compute both triangles and need a centred copy of X. This one
//! centres a few rows at a time, in cache.

use std::ops::Range;

use super::design::Column;
use crate::simd;

/// The values in a cache line.
const LANES: usize = 8;
/// Columns in a panel. Two panels make a tile.
const PANEL: usize = 4;
/// Rows at a time: two panels stay in the first-level cache, and their columns fall in different sets.
const ROWS: usize = 37 * LANES;
/// The values that are fetched during one tile.
const FETCH: usize = 13 * LANES;
/// New columns at a time: their panels stay in the second-level cache.
const BATCH: usize = 128;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// Up to `ROWS` rows of `PANEL` columns, one column after another.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Panel([[f64; ROWS]; PANEL]);

type Tile = [[Lanes; PANEL]; PANEL];

/// A symmetric matrix with both triangles stored.
#[derive(Debug, Default)]
pub(super) struct Gram {
    rows: Vec<Vec<f64>>,
}

impl Gram {
    pub(super) fn from_fn(len: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self { rows: (0..len).map(|i| (0..len).map(|j| entry(i, j)).collect()).collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn row(&self, i: usize) -> &[f64] {
        &self.rows[i]
    }

    /// Empties the matrix.
    pub(super) fn clear(&mut self) {
        self.rows.clear();
    }

    /// Adds `multiples` of the rows from `first` on to `sum`.
    pub(super) fn add_rows(&self, first: usize, multiples: &[f64], sum: &mut [f64]) {
        simd::vectorized(
            #[inline(always)]
            || {
                for (row, &multiple) in self.rows[first..].iter().zip(multiples) {
                    if multiple != 0.0 {
                        simd::axpy(multiple, row, sum);
                    }
                }
            },
        );
    }

    /// Grows to cover all of `variables`, whose first ones it holds, by copying from `whole`.
    pub(super) fn extend_from(&mut self, whole: &Self, variables: &[usize]) {
        self.rows.resize_with(variables.len(), Vec::new);
        for (row, &i) in self.rows.iter_mut().zip(variables) {
            let source = whole.row(i);
            row.extend(variables[row.len()..].iter().map(|&j| source[j]));
        }
    }

    /// Grows to cover all of `variables`, whose first ones it holds. `roots` is the diagonal of √D.
    pub(super) fn extend(&mut self, columns: &[Column], variables: &[usize], roots: &[f64]) {
        let (old, len) = (self.len(), variables.len());
        self.rows.resize_with(len, Vec::new);
        self.rows.iter_mut().for_each(|row| row.resize(len, 0.0));
        let columns: Vec<&Column> = variables.iter().map(|&j| &columns[j]).collect();
        for first in (old..len).step_by(BATCH) {
            simd::vectorized(
                #[inline(always)]
                || self.fill_batch(&columns[..len.min(first + BATCH)], first, roots),
            );
        }
        for i in old..len {
            let (above, below) = self.rows.split_at_mut(i);
            above.iter_mut().zip(&below[0]).for_each(|(row, &entry)| row[i] = entry);
        }
    }

    /// Fills the lower triangle of the rows from `first` to the last of `columns`.
    #[inline(always)]
    fn fill_batch(&mut self, columns: &[&Column], first: usize, roots: &[f64]) {
        let (earlier, batch) = columns.split_at(first);
        let mut buffer = vec![Panel([[0.0; ROWS]; PANEL]); 1 + batch.len().div_ceil(PANEL)];
        let [other, panels @ ..] = &mut buffer[..] else { return };
        for start in (0..roots.len()).step_by(ROWS) {
            let rows = start..roots.len().min(start + ROWS);
            let (strips, end) = (rows.len().div_ceil(LANES), columns.len());
            for (panel, columns) in panels.iter_mut().zip(batch.chunks(PANEL)) {
                pack(columns, rows.clone(), roots, panel);
            }
            for (j, columns) in (0..).step_by(PANEL).zip(earlier.chunks(PANEL)) {
                pack(columns, rows.clone(), roots, other);
                for (i, panel) in (first..).step_by(PANEL).zip(panels.iter()) {
                    self.add_tile(
                        i..end,
                        j..first,
                        &tile(panel, other, strips, simd::has_wide_registers()),
                    );
                }
            }
            // Memory would sit idle during the products, so each tile fetches a share of the next rows.
            let next = rows.end..roots.len().min(rows.end + ROWS + LANES);
            let mut upcoming =
                batch.iter().flat_map(|column| column.values()[next.clone()].chunks(FETCH));
            for (skip, other) in panels.iter().enumerate() {
                let j = first + skip * PANEL;
                for (i, panel) in (j..).step_by(PANEL).zip(&panels[skip..]) {
                    simd::prefetch_all(upcoming.next().unwrap_or_default());
                    self.add_tile(
                        i..end,
                        j..end,
                        &tile(panel, other, strips, simd::has_wide_registers()),
                    );
                }
            }
        }
    }

    /// Adds as much of a tile as lies within these rows and columns. Out of line, or the
    /// optimiser narrows the tile's loop to the width of these sums.
    #[inline(never)]
    fn add_tile(&mut self, rows: Range<usize>, columns: Range<usize>, tile: &Tile) {
        for (row, sums) in self.rows[rows].iter_mut().zip(tile) {
            for (entry, Lanes(s)) in row[columns.clone()].iter_mut().zip(sums) {
                *entry += ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
            }
        }
    }
}

#[inline(always)]
fn pack(columns: &[&Column], rows: Range<usize>, roots: &[f64], panel: &mut Panel) {
    for (packed, column) in panel.0.iter_mut().zip(columns) {
        let (mean, scale) = (column.mean, column.scale);
        let values = column.values()[rows.clone()].iter().zip(&roots[rows.clone()]);
        for (entry, (x, root)) in packed.iter_mut().zip(values) {
            *entry = (x - mean) * scale * root;
        }
        packed[rows.len()..rows.len().next_multiple_of(LANES)].fill(0.0);
    }
}

/// The products of each column of `left` with each of `right`, as partial sums by lane.
#[inline(always)]
fn tile(left: &Panel, right: &Panel, strips: usize, is_wide: bool) -> Tile {
    let strip = |panel: &Panel, at: usize| -> [[f64; LANES]; PANEL] {
        std::array::from_fn(|column| panel.0[column].as_chunks().0[at])
    };
    let strips = strips.min(ROWS / LANES);
    // Both ways give the same bits. Narrower registers can hold only one row of sums.
    if is_wide {
        let mut tile = Tile::default();
        for at in 0..strips {
            let ([a, b, c, d], left, right) = (&mut tile, strip(left, at), strip(right, at));
            accumulate(a, left[0], &right);
            accumulate(b, left[1], &right);
            accumulate(c, left[2], &right);
            accumulate(d, left[3], &right);
        }
        return tile;
    }
    let mut tile = Tile::default();
    for (row, left) in tile.iter_mut().zip(&left.0) {
        let mut sums = [Lanes::default(); PANEL];
        for at in 0..strips {
            accumulate(&mut sums, left.as_chunks().0[at], &strip(right, at));
        }
        *row = sums;
    }
    tile
}

#[inline(always)]
fn accumulate(sums: &mut [Lanes; PANEL], left: [f64; LANES], right: &[[f64; LANES]; PANEL]) {
    for (Lanes(sum), right) in sums.iter_mut().zip(right) {
        for lane in 0..LANES {
            sum[lane] += left[lane] * right[lane];
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn both_shapes_of_tile_give_the_same_bits() {
        let [left, right] = [1.0, 2.3].map(|speed| {
            let wave = |column| std::array::from_fn(|row| (speed * (row * column) as f64).cos());
            Panel(std::array::from_fn(wave))
        });
        let sums = |is_wide| tile(&left, &right, 30, is_wide).map(|row| row.map(|lanes| lanes.0));
        assert_eq!(sums(true), sums(false));
        assert_eq!(sums(false)[0][0], [30.0; LANES]);
    }

    #[test]
    fn growing_in_any_steps_matches_plain_sums() {
        for (n, sizes) in [(3, vec![1, 2, 9]), (520, vec![5, 6, 141]), (1031, vec![7])] {
            let weights = vec![1.0 / n as f64; n];
            let roots: Vec<f64> = (0..n).map(|i| (1 + i % 3) as f64 / n as f64).collect();
            let column = |j: usize| {
                let values: Vec<f64> = (0..n).map(|i| ((i * (j + 1) + j) as f64).sin()).collect();
                let mut column = Column::new(values.into());
                assert!(column.standardize(&weights));
                column
            };
            let columns: Vec<Column> = (0..141).map(column).collect();
            let variables: Vec<usize> = (0..141).rev().collect();
            let mut gram = Gram::default();
            sizes.iter().for_each(|&size| gram.extend(&columns, &variables[..size], &roots));
            let at = |i: usize, j: usize| {
                let column = &columns[variables[j]];
                (column.values()[i] - column.mean) * column.scale * roots[i]
            };
            for (a, b) in (0..gram.len()).flat_map(|a| (0..gram.len()).map(move |b| (a, b))) {
                let plain: f64 = (0..n).map(|i| at(i, a) * at(i, b)).sum();
                assert_abs_diff_eq!(gram.row(a)[b], plain, epsilon = 1e-14);
            }
        }
    }
}

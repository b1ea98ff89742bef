//! A feature's rows in sorted order, with ties collapsed.

use std::ops::Range;

use crate::error::check_values;
use crate::{Error, Result};

/// The rows of one numeric feature, sorted once. A distinct value's rank is called its *code*.
#[derive(Clone, Debug)]
pub struct Column {
    /// Distinct and ascending.
    pub(super) values: Vec<f64>,
    pub(super) ranking: Ranking,
}

/// Which rows have each code.
#[derive(Clone, Debug)]
pub(super) struct Ranking {
    /// The rows by ascending value.
    pub order: Vec<u32>,
    /// Where each code starts in `order`, and then the end. Empty if there are no ties.
    pub starts: Vec<u32>,
}

impl Ranking {
    pub(super) fn n_rows(&self) -> usize {
        self.order.len()
    }

    pub(super) fn n_codes(&self) -> usize {
        self.starts.len().checked_sub(1).unwrap_or(self.order.len())
    }

    /// The number of rows with a lower code.
    #[inline(always)]
    pub(super) fn start(&self, code: usize) -> usize {
        if self.starts.is_empty() { code } else { self.starts[code] as usize }
    }

    #[inline(always)]
    pub(super) fn rows(&self, codes: Range<usize>) -> &[u32] {
        &self.order[self.start(codes.start)..self.start(codes.end)]
    }

    /// The (code, row) pairs in sorted order.
    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, u32)> {
        let mut next = 0;
        // Without a branch, since ties come at random.
        self.order.iter().enumerate().map(move |(place, &row)| {
            next += usize::from(self.start(next) == place);
            (next - 1, row)
        })
    }
}

impl Column {
    /// Sorts one value per row.
    ///
    /// # Errors
    /// [`Error::InvalidValue`] for a value that is not finite, and [`Error::TooLarge`] for more
    /// than 2³² − 1 rows.
    pub fn new(x: &[f64]) -> Result<Self> {
        check_values("the feature", "finite", x, |_| true)?;
        let limit = u32::MAX as usize;
        if x.len() > limit {
            return Err(Error::TooLarge { what: "the row count".into(), found: x.len(), limit });
        }
        let sorted = super::sort::sort_rows(x);
        Ok(Self::from_sorted(sorted.len(), sorted.into_iter()))
    }

    /// The column of the given rows, renumbered from 0, without sorting again.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless `rows` are strictly ascending rows of this column.
    pub fn subset(&self, rows: &[u32]) -> Result<Self> {
        const LEFT_OUT: u32 = u32::MAX;
        let mut renumbered = vec![LEFT_OUT; self.n_rows()];
        for (index, &row) in rows.iter().enumerate() {
            match renumbered.get_mut(row as usize) {
                Some(entry) if index == 0 || rows[index - 1] < row => *entry = index as u32,
                _ => {
                    let expected = "strictly ascending and within the column";
                    return Err(Error::InvalidParameter {
                        name: "rows",
                        expected,
                        value: row.into(),
                    });
                }
            }
        }
        let kept = self
            .entries()
            .map(|(value, row)| (value, renumbered[row as usize]))
            .filter(|&(_, row)| row != LEFT_OUT);
        Ok(Self::from_sorted(rows.len(), kept))
    }

    fn from_sorted(n_rows: usize, sorted: impl Iterator<Item = (f64, u32)>) -> Self {
        let mut order = Vec::with_capacity(n_rows);
        let (mut values, mut starts) = (vec![0.0; n_rows + 1], vec![0; n_rows + 1]);
        let (mut n_values, mut previous) = (0, f64::NAN);
        // Written without a branch, since ties come at random.
        sorted.for_each(|(value, row)| {
            (values[n_values], starts[n_values]) = (value, order.len() as u32);
            n_values += usize::from(value != previous);
            previous = value;
            order.push(row);
        });
        starts[n_values] = n_rows as u32;
        values.truncate(n_values);
        values.shrink_to_fit();
        starts.truncate(if n_values == n_rows { 0 } else { n_values + 1 });
        starts.shrink_to_fit();
        Self { values, ranking: Ranking { order, starts } }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.ranking.n_rows()
    }

    /// The distinct values, in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The rows that have some of the distinct values.
    pub(crate) fn rows(&self, codes: Range<usize>) -> &[u32] {
        self.ranking.rows(codes)
    }

    /// The (value, row) pairs in sorted order.
    fn entries(&self) -> impl Iterator<Item = (f64, u32)> {
        self.ranking.entries().map(|(code, row)| (self.values[code], row))
    }

    /// Moves each value down onto the last one kept, if `same` holds for the two.
    pub(super) fn merge(&mut self, same: impl Fn(f64, f64) -> bool) {
        if !self.values.array_windows().any(|&[low, high]| same(low, high)) {
            return;
        }
        let mut kept = self.values[0];
        let merged = self.entries().map(|(value, row)| {
            if !same(kept, value) {
                kept = value;
            }
            (kept, row)
        });
        *self = Self::from_sorted(self.n_rows(), merged);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(column: &Column) -> Vec<(f64, u32)> {
        column.entries().collect()
    }

    #[test]
    fn a_subset_equals_sorting_those_rows() {
        let x = [3.0, -0.0, 7.0, 0.0, 3.0, -2.0, 3.0];
        let column = Column::new(&x).unwrap();
        assert_eq!(column.values(), [-2.0, 0.0, 3.0, 7.0]);
        for rows in [&[0, 1, 3, 4, 6][..], &[2, 5], &[]] {
            let kept: Vec<f64> = rows.iter().map(|&row| x[row as usize]).collect();
            assert_eq!(pairs(&column.subset(rows).unwrap()), pairs(&Column::new(&kept).unwrap()));
        }
        assert!(column.subset(&[1, 1]).is_err() && column.subset(&[7]).is_err());
    }
}

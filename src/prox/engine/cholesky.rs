//! A Cholesky factor that gains and loses rows in O(k²).

use crate::simd::{self, axpy, dot};

/// The share of each diagonal entry that is added to it. Along a direction in which columns are
/// dependent, a Newton step is then long but finite, and ends where a coefficient reaches zero.
pub(super) const JITTER: f64 = 1e-12;

/// The lower triangle L of LLᵀ, by rows.
#[derive(Debug, Default)]
pub(super) struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
    }

    /// Appends rows to the matrix. Each is given up to and including its diagonal entry.
    pub(super) fn extend(&mut self, rows: impl IntoIterator<Item = Vec<f64>>) {
        // Taking several at once reads the factor from memory once for all of them.
        const BATCH: usize = 16;
        let mut first = self.len();
        self.rows.extend(rows);
        while first < self.len() {
            let end = self.len().min(first + BATCH);
            simd::vectorized(
                #[inline(always)]
                || eliminate(&mut self.rows[..end], first),
            );
            first = end;
        }
    }

    /// Removes a row and its column from the matrix, by Givens rotations.
    pub(super) fn remove(&mut self, index: usize) {
        self.rows.remove(index);
        let mut rotations: Vec<(f64, f64)> = Vec::with_capacity(self.len() - index);
        for row in &mut self.rows[index..] {
            let mut extra = row.remove(index);
            for (entry, &(cos, sin)) in row[index..].iter_mut().zip(&rotations) {
                (*entry, extra) = (cos * *entry + sin * extra, cos * extra - sin * *entry);
            }
            let pivot = &mut row[index + rotations.len()];
            let length = (*pivot * *pivot + extra * extra).sqrt();
            rotations.push((*pivot / length, extra / length));
            *pivot = length;
        }
    }

    /// Replaces b by the x with LLᵀx = b.
    pub(super) fn solve(&self, b: &mut [f64]) {
        simd::vectorized(
            #[inline(always)]
            || {
                for row in &self.rows {
                    substitute(row, b);
                }
                for (i, row) in self.rows.iter().enumerate().rev() {
                    b[i] /= row[i];
                    axpy(-b[i], &row[..i], &mut b[..i]);
                }
            },
        );
    }
}

/// One step of forward substitution.
#[inline(always)]
fn substitute(row: &[f64], b: &mut [f64]) {
    let i = row.len() - 1;
    b[i] = (b[i] - dot(&row[..i], &b[..i])) / row[i];
}

/// Turns the matrix's rows from `first` on into the factor's.
#[inline(always)]
fn eliminate(rows: &mut [Vec<f64>], first: usize) {
    for i in 0..rows.len() {
        let (done, pending) = rows.split_at_mut((i + 1).max(first));
        let row = &mut done[i];
        if i >= first {
            let (diagonal, jitter) = (row[i], JITTER * row[i]);
            let pivot = (diagonal - dot(&row[..i], &row[..i])).max(0.0) + jitter;
            // A column of zeros has no slope either, so any pivot leaves it alone.
            row[i] = if pivot > 0.0 { pivot.sqrt() } else { 1.0 };
        }
        for other in pending {
            substitute(row, other);
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use nalgebra::{DMatrix, DVector};

    use super::*;

    #[test]
    fn updates_match_a_fresh_factorisation() {
        let x = DMatrix::from_fn(60, 40, |i, j| ((i * i + 3 * j * j + i * j) as f64).sin());
        let mut matrix = x.transpose() * &x;
        let row = |i: usize| (0..=i).map(|j| matrix[(i, j)]).collect();
        let mut factor = Cholesky::default();
        factor.extend((0..3).map(row));
        factor.extend((3..40).map(row));
        for index in [39, 0, 17] {
            factor.remove(index);
            matrix = matrix.remove_row(index).remove_column(index);
        }
        let mut b = DVector::from_fn(37, |i, _| i as f64);
        let expected = matrix.cholesky().unwrap().solve(&b);
        factor.solve(b.as_mut_slice());
        assert_relative_eq!(b.as_slice(), expected.as_slice(), max_relative = 1e-8);
    }
}

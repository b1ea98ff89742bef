//! A basis of the directions in which the coordinates may move.

use super::knots::Entries;
use crate::simd::{axpy, dot, max_pairs, vectorized};

/// Rows, and all vectors with one entry per direction, are padded with zeros to a multiple of this.
const LANES: usize = 8;

/// A matrix Z with one row per coordinate and one column per direction, such that ZᵀHZ = I for
/// the Hessian H. It does the job of an inverse Cholesky factor, and any linear constraint can be
/// imposed on it in O(K²).
#[derive(Debug, Default)]
pub(super) struct Directions {
    rows: Vec<Vec<f64>>,
    n_directions: usize,
    spare_rows: Vec<Vec<f64>>,
}

impl Directions {
    /// Forgets all directions.
    pub(super) fn reset(&mut self, n_coordinates: usize) {
        self.rows.resize_with(n_coordinates, Vec::new);
        self.rows.iter_mut().for_each(Vec::clear);
        self.n_directions = 0;
    }

    /// Zᵀv, for the v with these (coordinate, value) entries.
    pub(super) fn reduce(
        &self,
        entries: impl Iterator<Item = (usize, f64)>,
        reduced: &mut Vec<f64>,
    ) {
        reduced.clear();
        reduced.resize(self.n_directions.next_multiple_of(LANES), 0.0);
        vectorized(
            #[inline(always)]
            || {
                for (coordinate, value) in entries {
                    axpy(value, &self.rows[coordinate], reduced);
                }
            },
        );
    }

    /// Subtracts Z·`reduced` from `vector`.
    pub(super) fn subtract(&self, reduced: &[f64], vector: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for (entry, row) in vector.iter_mut().zip(&self.rows) {
                    *entry -= padded_dot(row, reduced);
                }
            },
        );
    }

    /// Adds `scale` × `direction`, which must be H-orthonormal to the others.
    pub(super) fn push(&mut self, direction: &[f64], scale: f64) {
        let width = (self.n_directions + 1).next_multiple_of(LANES);
        for (row, entry) in self.rows.iter_mut().zip(direction) {
            row.resize(width, 0.0);
            row[self.n_directions] = scale * entry;
        }
        self.n_directions += 1;
    }

    /// Keeps the directions that satisfy aᵀz = 0, given Zᵀa as `normal`, by one Householder
    /// reflection. `reduced` are other vectors Zᵀv, which are kept up to date.
    pub(super) fn restrict(&mut self, normal: &mut [f64], reduced: &mut [&mut Vec<f64>]) {
        let largest = max_pairs(normal, normal, |entry, _| entry.abs());
        if !largest.is_normal() {
            return;
        }
        normal.iter_mut().for_each(|entry| *entry /= largest);
        self.n_directions -= 1;
        let last = normal[self.n_directions];
        let length = dot(normal, normal).sqrt().copysign(last);
        normal[self.n_directions] += length;
        let factor = -1.0 / (length * (length + last));
        vectorized(
            #[inline(always)]
            || {
                for row in self.rows.iter_mut().chain(reduced.iter_mut().map(|row| &mut **row)) {
                    axpy(factor * padded_dot(row, normal), normal, row);
                    row[self.n_directions] = 0.0;
                    row.truncate(self.n_directions.next_multiple_of(LANES));
                }
            },
        );
    }

    /// Subtracts `null`·`amounts`ᵀ, which keeps ZᵀHZ because H·`null` = 0.
    pub(super) fn slide(&mut self, null: &[f64], amounts: &[f64]) {
        vectorized(
            #[inline(always)]
            || {
                for (row, entry) in self.rows.iter_mut().zip(null) {
                    axpy(-entry, amounts, row);
                }
            },
        );
    }
}

#[inline(always)]
fn padded_dot(a: &[f64], b: &[f64]) -> f64 {
    let mut lanes = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        (0..LANES).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    // Hidden from the optimiser, which would narrow the loop to the width of this last step.
    let [a, b, c, d, e, f, g, h] = std::hint::black_box(lanes);
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

impl Entries for Directions {
    fn insert_zero(&mut self, index: usize) {
        let mut row = self.spare_rows.pop().unwrap_or_default();
        row.clear();
        row.resize(self.n_directions.next_multiple_of(LANES), 0.0);
        self.rows.insert(index, row);
    }

    fn remove_entry(&mut self, index: usize) {
        self.spare_rows.push(self.rows.remove(index));
    }

    fn blend(&mut self, index: usize, own: f64, other: Option<(usize, f64)>) {
        self.rows[index].iter_mut().for_each(|entry| *entry *= own);
        if let Some((other, share)) = other {
            let [row, other] = self.rows.get_disjoint_mut([index, other]).expect("two rows");
            axpy(share, other, row);
        }
    }
}

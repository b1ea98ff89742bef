//! A basis of the directions in which the coordinates may move.

use super::knots::Entries;
use crate::simd::{axpy, dot, max_pairs, vectorize_within, vectorized};

/// Rows, and all vectors with one entry per direction, are padded with zeros to a multiple of this.
const LANES: usize = 8;

/// Aligned, or half of all loads would straddle two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// A matrix Z with one row per coordinate and one column per direction, such that ZᵀHZ = I for
/// the Hessian H. It does the job of an inverse Cholesky factor, and any linear constraint can be
/// imposed on it in O(K²).
#[derive(Debug, Default)]
pub(super) struct Directions {
    rows: Vec<Vec<Lanes>>,
    /// While Z is being built from nothing, it is triangular. Until the first other change, this
    /// holds how many leading entries of each row are known to be zero.
    n_zeros: Vec<usize>,
    n_directions: usize,
    spare_rows: Vec<Vec<Lanes>>,
}

impl Directions {
    /// Forgets all directions.
    pub(super) fn reset(&mut self, n_coordinates: usize) {
        self.rows.resize_with(n_coordinates, Vec::new);
        self.rows.iter_mut().for_each(Vec::clear);
        self.n_zeros = vec![0; n_coordinates];
        self.n_directions = 0;
    }

    /// The first of a row's lanes that can matter.
    #[inline(always)]
    fn start(&self, coordinate: usize) -> usize {
        self.n_zeros.get(coordinate).map_or(0, |n_zeros| n_zeros / LANES)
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
                let reduced = reduced.as_chunks_mut().0;
                for (coordinate, value) in entries {
                    let start = self.start(coordinate);
                    let row = lanes(&self.rows[coordinate][start..]);
                    add_multiple(value, row, reduced[start..].iter_mut());
                }
            },
        );
    }

    /// Subtracts Z·`reduced` from `vector`.
    pub(super) fn subtract(&self, reduced: &[f64], vector: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for (coordinate, (entry, row)) in vector.iter_mut().zip(&self.rows).enumerate() {
                    let start = self.start(coordinate);
                    *entry -= padded_dot(lanes(&row[start..]), &reduced.as_chunks().0[start..]);
                }
            },
        );
    }

    /// Adds `scale` × `direction`, which must be H-orthonormal to the others.
    pub(super) fn push(&mut self, direction: &[f64], scale: f64) {
        let (last, lane) = (self.n_directions / LANES, self.n_directions % LANES);
        for (row, entry) in self.rows.iter_mut().zip(direction) {
            row.resize(last + 1, Lanes::default());
            row[last].0[lane] = scale * entry;
        }
        for (n_zeros, &entry) in self.n_zeros.iter_mut().zip(direction) {
            *n_zeros += usize::from(*n_zeros == self.n_directions && entry == 0.0);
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
        self.n_zeros.clear();
        self.n_directions -= 1;
        let last = normal[self.n_directions];
        let length = dot(normal, normal).sqrt().copysign(last);
        normal[self.n_directions] += length;
        let factor = -1.0 / (length * (length + last));
        for vector in reduced {
            axpy(factor * dot(vector, normal), normal, vector);
            vector[self.n_directions] = 0.0;
            vector.truncate(self.n_directions.next_multiple_of(LANES));
        }
        let normal = normal.as_chunks().0;
        vectorized(
            #[inline(always)]
            || {
                for row in &mut self.rows {
                    let scale = factor * padded_dot(lanes(row), normal);
                    add_multiple(scale, normal.iter(), lanes_mut(row));
                    row[self.n_directions / LANES].0[self.n_directions % LANES] = 0.0;
                    row.truncate(self.n_directions.div_ceil(LANES));
                }
            },
        );
    }

    /// Subtracts `null`·`amounts`ᵀ, which keeps ZᵀHZ because H·`null` = 0.
    pub(super) fn slide(&mut self, null: &[f64], amounts: &[f64]) {
        self.n_zeros.clear();
        vectorized(
            #[inline(always)]
            || {
                for (row, entry) in self.rows.iter_mut().zip(null) {
                    add_multiple(-entry, amounts.as_chunks().0.iter(), lanes_mut(row));
                }
            },
        );
    }
}

#[inline(always)]
fn lanes(row: &[Lanes]) -> impl Iterator<Item = &[f64; LANES]> {
    row.iter().map(|lanes| &lanes.0)
}

#[inline(always)]
fn lanes_mut(row: &mut [Lanes]) -> impl Iterator<Item = &mut [f64; LANES]> {
    row.iter_mut().map(|lanes| &mut lanes.0)
}

#[inline(always)]
fn padded_dot<'a>(a: impl Iterator<Item = &'a [f64; LANES]>, b: &[[f64; LANES]]) -> f64 {
    let mut lanes = [0.0; LANES];
    for (a, b) in a.zip(b) {
        (0..LANES).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    // Hidden from the optimiser, which would narrow the loop to the width of this last step.
    let [a, b, c, d, e, f, g, h] = std::hint::black_box(lanes);
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[inline(always)]
fn add_multiple<'a>(
    scale: f64,
    x: impl Iterator<Item = &'a [f64; LANES]>,
    y: impl Iterator<Item = &'a mut [f64; LANES]>,
) {
    for (x, y) in x.zip(y) {
        *y = std::array::from_fn(|lane| y[lane] + scale * x[lane]);
        vectorize_within();
    }
}

impl Entries for Directions {
    fn insert_zero(&mut self, index: usize) {
        let mut row = self.spare_rows.pop().unwrap_or_default();
        row.clear();
        row.resize(self.n_directions.div_ceil(LANES), Lanes::default());
        self.rows.insert(index, row);
        self.n_zeros.clear();
    }

    fn remove_entry(&mut self, index: usize) {
        self.spare_rows.push(self.rows.remove(index));
        self.n_zeros.clear();
    }

    fn blend(&mut self, index: usize, own: f64, other: Option<(usize, f64)>) {
        self.n_zeros.clear();
        lanes_mut(&mut self.rows[index]).flatten().for_each(|entry| *entry *= own);
        if let Some((other, share)) = other {
            let [row, other] = self.rows.get_disjoint_mut([index, other]).expect("two rows");
            add_multiple(share, lanes(other), lanes_mut(row));
        }
    }
}

//! For each row, the pieces that it lies in.

use super::Powers;

/// A sparse matrix stored by rows. An entry is a piece's slot and the row's distance from that
/// piece's origin. A row has one entry for each term whose anchor it is not at.
#[derive(Debug)]
pub(super) struct Rows {
    /// The room that each row has.
    stride: usize,
    lengths: Vec<u16>,
    slots: Vec<u16>,
    distances: Vec<f64>,
}

impl Rows {
    pub(super) fn new(n_rows: usize) -> Self {
        Self { stride: 0, lengths: vec![0; n_rows], slots: Vec::new(), distances: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let range = row * self.stride..row * self.stride + usize::from(self.lengths[row]);
        let slots = self.slots[range.clone()].iter().map(|&slot| usize::from(slot));
        slots.zip(self.distances[range].iter().copied())
    }

    /// Makes room for one more entry in each of `rows`. No row ever needs more than `most`.
    pub(super) fn reserve(&mut self, rows: &[u32], most: usize) {
        if rows.iter().all(|&row| usize::from(self.lengths[row as usize]) < self.stride) {
            return;
        }
        let (old, n_rows) = (self.stride, self.lengths.len());
        self.stride = (2 * old).max(8).min(most);
        // In place and from the back, since a copy would set the peak of memory.
        widen(&mut self.slots, n_rows, old, self.stride);
        widen(&mut self.distances, n_rows, old, self.stride);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, row: usize, slot: usize, distance: f64) {
        let index = row * self.stride + usize::from(self.lengths[row]);
        (self.slots[index], self.distances[index]) = (slot as u16, distance);
        self.lengths[row] += 1;
    }

    /// Moves a row from one piece to another.
    #[inline(always)]
    pub(super) fn relabel(&mut self, row: usize, from: usize, to: usize, distance: f64) {
        let index = self.find(row, from);
        (self.slots[index], self.distances[index]) = (to as u16, distance);
    }

    pub(super) fn remove(&mut self, row: usize, slot: usize) {
        let index = self.find(row, slot);
        self.lengths[row] -= 1;
        let last = row * self.stride + usize::from(self.lengths[row]);
        (self.slots[index], self.distances[index]) = (self.slots[last], self.distances[last]);
    }

    #[inline(always)]
    fn find(&self, row: usize, slot: usize) -> usize {
        let start = row * self.stride;
        let found = self.slots[start..].iter().position(|&held| held == slot as u16);
        start + found.expect("a row has an entry for each piece that it lies in")
    }

    /// Adds each row's polynomials to its entry of `eta`.
    pub(super) fn predict<const W: usize>(&self, polynomials: &[Powers], eta: &mut [f64]) {
        for (row, eta) in eta.iter_mut().enumerate() {
            let mut sums = [0.0; W];
            for (slot, distance) in self.entries(row) {
                let (polynomial, powers) = (&polynomials[slot], powers::<W>(1.0, distance));
                (0..W).for_each(|power| sums[power] += polynomial[power] * powers[power]);
            }
            *eta += sums.iter().sum::<f64>();
        }
    }

    /// Adds `values[row]` times the powers of the row's distances to the pieces' `moments`.
    pub(super) fn add_moments<const W: usize>(&self, values: &[f64], moments: &mut [Powers]) {
        for (row, &value) in values.iter().enumerate() {
            for (slot, distance) in self.entries(row) {
                let (moments, powers) = (&mut moments[slot], powers::<W>(value, distance));
                (0..W).for_each(|power| moments[power] += powers[power]);
            }
        }
    }
}

/// `factor` times 1, u, u², and so on.
#[inline(always)]
pub(super) fn powers<const W: usize>(factor: f64, u: f64) -> [f64; W] {
    let mut powers = [factor; W];
    (1..W).for_each(|power| powers[power] = powers[power - 1] * u);
    powers
}

fn widen<T: Copy + Default>(entries: &mut Vec<T>, n_rows: usize, old: usize, new: usize) {
    entries.reserve_exact(n_rows * (new - old));
    entries.resize(n_rows * new, T::default());
    for row in (1..n_rows).rev() {
        entries.copy_within(row * old..(row + 1) * old, row * new);
    }
}

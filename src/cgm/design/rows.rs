//! For each row, the pieces that it lies in.

use super::Powers;
use super::moments::{Block, powers, product_adder};
use crate::simd::prefetch;

/// A sparse matrix stored by rows. An entry is a piece's slot and the row's distance from that
/// piece's origin. A row has one entry for each term whose anchor it is not at.
#[derive(Debug)]
pub(super) struct Rows {
    /// The room that each row has.
    stride: usize,
    /// The most room that a row can need.
    n_features: usize,
    lengths: Vec<u16>,
    slots: Vec<u16>,
    distances: Vec<f64>,
}

impl Rows {
    pub(super) fn new(n_rows: usize, n_features: usize) -> Self {
        let (slots, distances) = Default::default();
        Self { stride: 0, n_features, lengths: vec![0; n_rows], slots, distances }
    }

    pub(super) fn capacity(&self) -> usize {
        self.slots.len()
    }

    /// The entries of each row from `start` on.
    #[inline(always)]
    fn entries(
        &self,
        start: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)> + Clone> {
        let slots = self.slots[start * self.stride..].chunks_exact(self.stride.max(1));
        let distances = self.distances[start * self.stride..].chunks_exact(self.stride.max(1));
        slots.zip(distances).zip(&self.lengths[start..]).map(|((slots, distances), &length)| {
            let slots = slots[..usize::from(length)].iter().map(|&slot| usize::from(slot));
            slots.zip(distances.iter().copied())
        })
    }

    /// Gives each of `rows` one more entry, whose distance is still to be set.
    pub(super) fn push(&mut self, rows: &[u32], slot: usize) {
        for &row in rows {
            let length = usize::from(self.lengths[row as usize]);
            if length == self.stride {
                self.widen();
            }
            self.slots[row as usize * self.stride + length] = slot as u16;
            self.lengths[row as usize] += 1;
        }
    }

    /// In place and from the back, since a copy would set the peak of memory.
    #[cold]
    fn widen(&mut self) {
        let (old, n_rows) = (self.stride, self.lengths.len());
        self.stride = (2 * old).max(8).min(self.n_features);
        widen(&mut self.slots, n_rows, old, self.stride);
        widen(&mut self.distances, n_rows, old, self.stride);
    }

    /// Asks for the first entries of a row.
    #[inline(always)]
    pub(super) fn prefetch(&self, row: usize) {
        let start = row * self.stride;
        self.slots.get(start).into_iter().for_each(prefetch);
        for offset in [0, 8, 16] {
            self.distances.get(start + offset).into_iter().for_each(prefetch);
        }
    }

    /// Visits a row's entries as they are, and then does as [`relabel`](Self::relabel).
    #[inline(always)]
    pub(super) fn visit_and_relabel(
        &mut self,
        row: usize,
        mut visit: impl FnMut(usize, f64),
        from: usize,
        to: usize,
        distance: f64,
    ) {
        let range = row * self.stride..row * self.stride + usize::from(self.lengths[row]);
        let (slots, distances) = (&mut self.slots[range.clone()], &mut self.distances[range]);
        let mut own = 0;
        for (index, (&slot, &distance)) in slots.iter().zip(&*distances).enumerate() {
            visit(usize::from(slot), distance);
            own = std::hint::select_unpredictable(usize::from(slot) == from, index, own);
        }
        (slots[own], distances[own]) = (to as u16, distance);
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

    /// Adds the polynomials of the rows from `start` on to `eta`.
    #[inline(always)]
    pub(super) fn predict<const W: usize>(
        &self,
        polynomials: &[Powers],
        start: usize,
        eta: &mut [f64],
    ) {
        for (eta, entries) in eta.iter_mut().zip(self.entries(start)) {
            let mut sums = [0.0; W];
            for (slot, distance) in entries {
                let (polynomial, powers) = (&polynomials[slot], powers::<W>(1.0, distance));
                (0..W).for_each(|power| sums[power] += polynomial[power] * powers[power]);
            }
            *eta += sums.iter().sum::<f64>();
        }
    }

    /// Adds `values[row]` times the powers of the row's distances to the pieces' `moments`.
    #[inline(always)]
    pub(super) fn add_moments<const W: usize>(&self, values: &[f64], moments: &mut [Powers]) {
        for (&value, entries) in values.iter().zip(self.entries(0)) {
            for (slot, distance) in entries {
                let (moments, powers) = (&mut moments[slot], powers::<W>(value, distance));
                (0..W).for_each(|power| moments[power] += powers[power]);
            }
        }
    }

    /// Adds each row to the block of each pair of its pieces, in one of the pair's two orders.
    #[inline(always)]
    pub(super) fn add_pairs<const W: usize>(&self, weights: &[f64], blocks: &mut [Vec<Block<W>>]) {
        let add_product = product_adder();
        for (&weight, mut entries) in weights.iter().zip(self.entries(0)) {
            while let (rest, Some((slot, distance))) = (entries.clone(), entries.next()) {
                let (blocks, own) = (&mut blocks[slot][..], powers::<W>(weight, distance));
                rest.for_each(|(slot, distance)| add_product(&mut blocks[slot], own, distance));
            }
        }
    }
}

fn widen<T: Copy + Default>(entries: &mut Vec<T>, n_rows: usize, old: usize, new: usize) {
    entries.reserve_exact(n_rows * (new - old));
    entries.resize(n_rows * new, T::default());
    for row in (1..n_rows).rev() {
        entries.copy_within(row * old..(row + 1) * old, row * new);
    }
}

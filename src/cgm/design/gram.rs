//! The cross moments of all pairs of pieces, from which any entry of the Hessian follows.

use super::Powers;
use super::rows::{Rows, powers};

type Block<const W: usize> = [[f64; W]; W];

/// Block (a, b) holds Σ h·u_a^i·u_b^j for i, j < W, over the rows in both pieces, where h is a
/// row's curvature and u its distance from a piece's origin.
#[derive(Debug, Default)]
pub(super) struct Gram<const W: usize> {
    blocks: Vec<Vec<Block<W>>>,
    scratch: Vec<Block<W>>,
}

impl<const W: usize> Gram<W> {
    const ZERO: Block<W> = [[0.0; W]; W];

    pub(super) fn add_slot(&mut self) {
        self.blocks.iter_mut().for_each(|row| row.push(Self::ZERO));
        self.blocks.push(vec![Self::ZERO; self.blocks.len() + 1]);
    }

    pub(super) fn diagonal(&self, slot: usize) -> &Block<W> {
        &self.blocks[slot][slot]
    }

    /// Computes the blocks of one piece from its rows, given with their distances.
    #[inline(always)]
    pub(super) fn measure(
        &mut self,
        slot: usize,
        members: impl Iterator<Item = (f64, u32)>,
        rows: &Rows,
        curvature: &[f64],
    ) {
        let blocks = &mut self.blocks[slot][..];
        blocks.fill(Self::ZERO);
        for (distance, row) in members {
            let own = powers::<W>(curvature[row as usize], distance);
            for (other_slot, other_distance) in rows.entries(row as usize) {
                let (block, other) = (&mut blocks[other_slot], powers::<W>(1.0, other_distance));
                *block = block_from(|i, j| block[i][j] + own[i] * other[j]);
            }
        }
    }

    /// Adds `sign` times the blocks of piece `part` to those of `whole`, a piece of the same term
    /// whose origin is `shift` lower.
    #[inline(always)]
    pub(super) fn combine(&mut self, whole: usize, part: usize, shift: f64, sign: f64) {
        let [into, from] = self.blocks.get_disjoint_mut([whole, part]).expect("two pieces");
        let own = shifted(&transposed(&shifted(&from[part], shift)), shift);
        let diagonal = block_from(|i, j| into[whole][i][j] + sign * own[i][j]);
        for (into, from) in into.iter_mut().zip(from.iter()) {
            let from = shifted(from, shift);
            *into = block_from(|i, j| into[i][j] + sign * from[i][j]);
        }
        (into[whole], into[part]) = (diagonal, Self::ZERO);
    }

    /// Restores symmetry after a piece's blocks have changed.
    #[inline(always)]
    pub(super) fn mirror(&mut self, slot: usize) {
        let own = std::mem::take(&mut self.blocks[slot]);
        for (row, block) in self.blocks.iter_mut().zip(&own) {
            if let Some(entry) = row.get_mut(slot) {
                *entry = transposed(block);
            }
        }
        self.blocks[slot] = own;
    }

    /// The moments of h·f on each piece, for the function f with these polynomials.
    #[inline(always)]
    pub(super) fn multiply(&mut self, polynomials: &[Powers], moments: &mut [Powers]) {
        self.scratch.clear();
        self.scratch.resize(self.blocks.len(), Self::ZERO);
        for (polynomial, blocks) in polynomials.iter().zip(&self.blocks) {
            if *polynomial != [0.0; 4] {
                let factors: Block<W> = block_from(|i, _| polynomial[i]);
                for (sum, block) in self.scratch.iter_mut().zip(blocks) {
                    *sum = block_from(|i, j| sum[i][j] + factors[i][j] * block[i][j]);
                }
            }
        }
        for (moments, sum) in moments.iter_mut().zip(&self.scratch) {
            *moments = [0.0; 4];
            (0..W).for_each(|j| moments[j] = sum.iter().map(|row| row[j]).sum());
        }
    }
}

#[inline(always)]
fn block_from<const W: usize>(entry: impl Fn(usize, usize) -> f64) -> Block<W> {
    let mut block = [[0.0; W]; W];
    for (i, row) in block.iter_mut().enumerate() {
        row.iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j));
    }
    block
}

#[inline(always)]
fn transposed<const W: usize>(block: &Block<W>) -> Block<W> {
    block_from(|i, j| block[j][i])
}

/// Turns moments of u, along the first index, into moments of u + `shift`.
#[inline(always)]
pub(super) fn shifted<const W: usize, const N: usize>(
    moments: &[[f64; N]; W],
    shift: f64,
) -> [[f64; N]; W] {
    let mut moments = *moments;
    for lowest in 1..W {
        for power in (lowest..W).rev() {
            let lower = moments[power - 1];
            moments[power].iter_mut().zip(lower).for_each(|(sum, lower)| *sum += shift * lower);
        }
    }
    moments
}

//! The moments of all pieces and pairs of pieces, from which the gradient and the Hessian follow.

use std::ops::Index;

use super::Powers;
use crate::simd::{vectorize_within, vectorized};

/// Aligned, or half of all updates would straddle two cache lines.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct Block<const W: usize>(pub [[f64; W]; W]);

impl<const W: usize> Block<W> {
    pub(super) const ZERO: Self = Self([[0.0; W]; W]);
}

impl<const W: usize> Index<usize> for Block<W> {
    type Output = [f64; W];

    #[inline(always)]
    fn index(&self, power: usize) -> &[f64; W] {
        &self.0[power]
    }
}

/// With u a row's distance from a piece's origin, and powers below `W`.
#[derive(Debug)]
pub(super) struct Moments<const W: usize> {
    /// By slot: Σ r·u^i for the residuals r.
    pub gradient: Vec<Powers>,
    /// Block (a, b) holds Σ h·u_a^i·u_b^j over the rows in both pieces.
    pub blocks: Vec<Vec<Block<W>>>,
    /// By row: h.
    pub curvature: Vec<f64>,
    scratch: Vec<Block<W>>,
}

impl<const W: usize> Moments<W> {
    pub(super) fn new(n_rows: usize) -> Self {
        let (gradient, blocks, scratch) = Default::default();
        Self { gradient, blocks, curvature: vec![0.0; n_rows], scratch }
    }

    pub(super) fn add_slot(&mut self) -> usize {
        self.gradient.push([0.0; 4]);
        self.blocks.iter_mut().for_each(|row| row.push(Block::ZERO));
        self.blocks.push(vec![Block::ZERO; self.gradient.len()]);
        self.gradient.len() - 1
    }

    /// Adds `sign` times the moments of piece `part` to those of `whole`, a piece of the same term
    /// whose origin is `shift` lower.
    #[inline(always)]
    pub(super) fn combine(&mut self, whole: usize, part: usize, shift: f64, sign: f64) {
        let slopes = shifted(&self.gradient[part].map(|moment| [moment]), shift);
        (0..W).for_each(|power| self.gradient[whole][power] += sign * slopes[power][0]);
        let [into, from] = self.blocks.get_disjoint_mut([whole, part]).expect("two pieces");
        let own = shifted(&transposed(&Block(shifted(&from[part].0, shift))).0, shift);
        let diagonal = block_from(|i, j| into[whole][i][j] + sign * own[i][j]);
        for (into, from) in into.iter_mut().zip(from.iter()) {
            let from = shifted(&from.0, shift);
            *into = block_from(|i, j| into[i][j] + sign * from[i][j]);
            vectorize_within();
        }
        (into[whole], into[part]) = (diagonal, Block::ZERO);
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

    /// Completes the blocks after each pair of pieces was counted in either order.
    #[inline(always)]
    pub(super) fn add_transpose(&mut self) {
        for slot in 1..self.blocks.len() {
            let (earlier, own) = self.blocks.split_at_mut(slot);
            for (other, own) in earlier.iter_mut().zip(&mut own[0]) {
                *own = block_from(|i, j| own[i][j] + other[slot][j][i]);
                other[slot] = transposed(own);
            }
        }
    }

    /// The moments of h·f on each piece, for the function f with these polynomials.
    pub(super) fn multiply(&mut self, polynomials: &[Powers], moments: &mut [Powers]) {
        self.scratch.clear();
        self.scratch.resize(self.blocks.len(), Block::ZERO);
        let rows = polynomials.iter().zip(&self.blocks);
        vectorized(
            #[inline(always)]
            || {
                for (polynomial, blocks) in rows.filter(|(polynomial, _)| **polynomial != [0.0; 4])
                {
                    let factors: Block<W> = block_from(|i, _| polynomial[i]);
                    for (sum, block) in self.scratch.iter_mut().zip(blocks) {
                        *sum = block_from(|i, j| sum[i][j] + factors[i][j] * block[i][j]);
                        vectorize_within();
                    }
                }
            },
        );
        for (moments, sum) in moments.iter_mut().zip(&self.scratch) {
            *moments = [0.0; 4];
            (0..W).for_each(|j| moments[j] = sum.0.iter().map(|row| row[j]).sum());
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

/// A function that adds to a block the products of some powers with those of a distance.
#[inline(always)]
pub(super) fn product_adder<const W: usize>() -> impl Fn(&mut Block<W>, [f64; W], f64) + Copy {
    // If the optimiser knew this factor, it would trade one vector product for five shuffles.
    let one = std::hint::black_box(1.0);
    #[inline(always)]
    move |block, own, distance| {
        let mut other = powers::<W>(1.0, distance);
        other[0] = one;
        *block = block_from(|i, j| block[i][j] + own[i] * other[j]);
    }
}

#[inline(always)]
fn block_from<const W: usize>(entry: impl Fn(usize, usize) -> f64) -> Block<W> {
    let mut block = [[0.0; W]; W];
    for (i, row) in block.iter_mut().enumerate() {
        row.iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j));
    }
    Block(block)
}

#[inline(always)]
fn transposed<const W: usize>(block: &Block<W>) -> Block<W> {
    block_from(|i, j| block[j][i])
}

/// Turns moments of u, along the first index, into moments of u + `shift`.
#[inline(always)]
fn shifted<const W: usize, const N: usize>(moments: &[[f64; N]; W], shift: f64) -> [[f64; N]; W] {
    let mut moments = *moments;
    for lowest in 1..W {
        for power in (lowest..W).rev() {
            let lower = moments[power - 1];
            moments[power].iter_mut().zip(lower).for_each(|(sum, lower)| *sum += shift * lower);
        }
    }
    moments
}

//! One term's block of the Hessian, in which a node meets only the two on either side.

use super::rows::inner;
use crate::simd::{self, axpy};

/// The nodes that a column reaches, from its own down.
const REACH: usize = 3;
/// A pivot under this share of its diagonal entry is rounding.
const SMALLEST_PIVOT: f64 = 1e-13;

/// A symmetric matrix over (node, class) that ignores shifts of all the classes at a node.
#[derive(Clone, Debug)]
pub(super) struct Band {
    /// Each column from its diagonal down.
    columns: Vec<f64>,
    n_nodes: usize,
    n_classes: usize,
}

/// The Cholesky factor of a [`Band`], with the reciprocals of its diagonal.
#[derive(Debug)]
pub(super) struct Factor(Band);

impl Band {
    pub(super) fn zeros(n_nodes: usize, n_classes: usize) -> Self {
        let columns = vec![0.0; n_nodes * n_classes * REACH.min(n_nodes) * n_classes];
        Self { columns, n_nodes, n_classes }
    }

    #[inline(always)]
    fn height(&self) -> usize {
        REACH.min(self.n_nodes) * self.n_classes
    }

    /// Adds to an entry, unless it is above the diagonal.
    #[inline(always)]
    fn add(&mut self, nodes: [usize; 2], classes: [usize; 2], amount: f64) {
        let [row, column] = [0, 1].map(|side| nodes[side] * self.n_classes + classes[side]);
        if row >= column {
            let start = column * self.height();
            self.columns[start + row - column] += amount;
        }
    }

    /// Adds `amount`·d·dᵀ to the block of two nodes, where d is one class less another.
    #[inline(always)]
    pub(super) fn add_contrast(&mut self, nodes: [usize; 2], [a, b]: [usize; 2], amount: f64) {
        self.add(nodes, [a, a], amount);
        self.add(nodes, [b, b], amount);
        self.add(nodes, [a, b], -amount);
        self.add(nodes, [b, a], -amount);
    }

    /// Adds `scale` times a symmetric `block` to that of two nodes, the later of them first.
    pub(super) fn add_block(&mut self, [later, earlier]: [usize; 2], scale: f64, block: &[f64]) {
        let (n_classes, height) = (self.n_classes, self.height());
        for (class, entries) in block.chunks_exact(n_classes).enumerate() {
            let skipped = if later == earlier { class } else { 0 };
            let below = (later - earlier) * n_classes + skipped - class;
            let column = &mut self.columns[(earlier * n_classes + class) * height + below..];
            axpy(scale, &entries[skipped..], &mut column[..n_classes - skipped]);
        }
    }

    /// Holding one class still at each node removes the shifts that the matrix ignores. It is the
    /// class with the most curvature, so that the others are measured against a firm one.
    pub(super) fn factor(mut self) -> Factor {
        let (n_classes, height) = (self.n_classes, self.height().max(1));
        let mut floors: Vec<f64> = self.columns.iter().step_by(height).copied().collect();
        for floors in floors.chunks_exact_mut(n_classes) {
            let firmest = (0..n_classes).max_by(|&a, &b| floors[a].total_cmp(&floors[b]));
            floors.iter_mut().for_each(|floor| *floor *= SMALLEST_PIVOT);
            floors[firmest.unwrap_or(0)] = f64::INFINITY;
        }
        simd::vectorized(
            #[inline(always)]
            || {
                for (index, floor) in floors.iter().enumerate() {
                    let length = self.length(index);
                    let (column, later) = self.columns[index * height..].split_at_mut(height);
                    let pivot = column[0].max(*floor);
                    column[0] = if pivot > 1e-280 { pivot.sqrt().recip() } else { 0.0 };
                    let (scale, below) = (column[0], &mut column[1..length]);
                    below.iter_mut().for_each(|entry| *entry *= scale);
                    for (offset, other) in
                        later.chunks_exact_mut(height).take(length - 1).enumerate()
                    {
                        axpy(-below[offset], &below[offset..], &mut other[..length - 1 - offset]);
                    }
                }
            },
        );
        Factor(self)
    }

    /// The entries of a column that can be other than zero.
    #[inline(always)]
    fn length(&self, column: usize) -> usize {
        self.n_nodes.min(column / self.n_classes + REACH) * self.n_classes - column
    }
}

impl Factor {
    /// Replaces b by an x with Ax = b, given that b sums to zero over the classes at each node.
    pub(super) fn solve(&self, b: &mut [f64]) {
        let (band, height) = (&self.0, self.0.height());
        let column = |index: usize| &band.columns[index * height..][..band.length(index)];
        for index in 0..b.len() {
            let column = column(index);
            b[index] *= column[0];
            axpy(-b[index], &column[1..], &mut b[index + 1..index + column.len()]);
        }
        for index in (0..b.len()).rev() {
            let column = column(index);
            b[index] = (b[index] - inner(&column[1..], &b[index + 1..])) * column[0];
        }
    }
}

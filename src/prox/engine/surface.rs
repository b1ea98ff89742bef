//! The Hessian H of a working set, as first-order methods use it.

use std::ops::Range;

use super::design::Column;
use super::gram::Gram;
use crate::simd::{self, dot, sum_pairs};

/// A shift Δ of the working set's variables is tracked as its *image*, which is linear in it.
#[derive(Clone, Copy)]
pub(super) enum Surface<'a> {
    /// H is stored, and the image is HΔ.
    Stored(&'a Gram),
    /// H = XᵀDX is not, and the image is DXΔ. `roots` is the diagonal of √D.
    Rows { columns: &'a [Column<'a>], variables: &'a [usize], roots: &'a [f64] },
}

impl Surface<'_> {
    pub(super) fn zero_image(self) -> Vec<f64> {
        match self {
            Self::Stored(hessian) => vec![0.0; hessian.len()],
            Self::Rows { roots, .. } => vec![0.0; roots.len()],
        }
    }

    /// Adds the image of a `shift` of the variables from `first` on.
    pub(super) fn push(self, first: usize, shift: &[f64], image: &mut [f64]) {
        match self {
            Self::Stored(hessian) => hessian.add_rows(first, shift, image),
            Self::Rows { columns, variables, roots } => simd::vectorized(
                #[inline(always)]
                || {
                    for (&j, &shift) in variables[first..].iter().zip(shift).filter(|m| *m.1 != 0.0)
                    {
                        columns[j].add_weighted_to(shift, roots, image);
                    }
                },
            ),
        }
    }

    /// Writes the entries `span` of HΔ.
    pub(super) fn pull(self, span: Range<usize>, image: &[f64], product: &mut [f64]) {
        match self {
            Self::Stored(_) => product.copy_from_slice(&image[span]),
            Self::Rows { columns, variables, .. } => {
                super::design::multiply_transposed(columns, &variables[span], image, product);
            }
        }
    }

    /// ΔᵀHΔ.
    pub(super) fn curvature(self, shift: &[f64], image: &[f64]) -> f64 {
        match self {
            Self::Stored(_) => dot(shift, image),
            Self::Rows { roots, .. } => {
                sum_pairs(image, roots, |v, root| (v / root).powi(2).max(0.0))
            }
        }
    }

    /// The diagonal block of H on `span`.
    pub(super) fn block(self, span: Range<usize>) -> Gram {
        let mut block = Gram::default();
        match self {
            Self::Stored(hessian) => block.extend_from(hessian, &Vec::from_iter(span)),
            Self::Rows { columns, variables, roots } => {
                block.extend(columns, &variables[span], roots)
            }
        }
        block
    }
}

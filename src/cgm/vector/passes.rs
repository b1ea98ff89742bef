//! The loops over a term's rows, where the time goes. Each handles a strip of N classes at once.

use super::band::Band;
use super::rows::Rows;
use super::term::{Span, Term};
use crate::simd;

impl Term {
    /// Adds the function with these `values` at the nodes to each of the `rows`.
    pub(super) fn spread(&self, values: &[f64], rows: &mut Rows) {
        simd::vectorized(
            #[inline(always)]
            || match rows.width() {
                4 => self.spread_by::<4>(values, rows),
                _ => self.spread_by::<8>(values, rows),
            },
        );
    }

    /// The transpose of [`spread`](Self::spread), added to `sums`.
    pub(super) fn gather(&self, rows: &Rows, sums: &mut [f64]) {
        simd::vectorized(
            #[inline(always)]
            || match rows.width() {
                4 => self.gather_by::<4>(rows, sums),
                _ => self.gather_by::<8>(rows, sums),
            },
        );
    }

    /// The Hessian of the loss in the values at the nodes, from the rows' `masses`.
    pub(super) fn hessian(&self, masses: &Rows) -> Band {
        simd::vectorized(
            #[inline(always)]
            || match masses.width() {
                4 => self.hessian_by::<4>(masses),
                _ => self.hessian_by::<8>(masses),
            },
        )
    }

    #[inline(always)]
    fn spread_by<const N: usize>(&self, values: &[f64], rows: &mut Rows) {
        let n_strips = rows.width() / N;
        let rows = rows.flat_mut().as_chunks_mut::<N>().0;
        for span in self.spans() {
            for strip in 0..n_strips {
                let load = |node: usize| {
                    let node = &values[node * self.n_classes..][..self.n_classes];
                    std::array::from_fn(|lane| node.get(strip * N + lane).copied().unwrap_or(0.0))
                };
                let left: [f64; N] = load(span.node);
                let rise = add(load(span.node + usize::from(span.is_sloped)), -1.0, left);
                self.each_value(
                    &span,
                    #[inline(always)]
                    |fraction, tied| {
                        let value = add(left, fraction, rise);
                        for &row in tied {
                            let row = &mut rows[row as usize * n_strips + strip];
                            *row = add(*row, 1.0, value);
                        }
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn gather_by<const N: usize>(&self, rows: &Rows, sums: &mut [f64]) {
        let (n_strips, rows) = (rows.width() / N, rows.flat().as_chunks::<N>().0);
        for span in self.spans() {
            for strip in 0..n_strips {
                let moments = self.moments(
                    &span,
                    #[inline(always)]
                    |u| [1.0 - u, u],
                    #[inline(always)]
                    |row| rows[row * n_strips + strip],
                );
                for (node, moment) in
                    (span.node..=span.node + usize::from(span.is_sloped)).zip(moments)
                {
                    let sums = &mut sums[node * self.n_classes..][strip * N..self.n_classes];
                    sums.iter_mut().zip(moment).for_each(|(sum, moment)| *sum += moment);
                }
            }
        }
    }

    #[inline(always)]
    fn hessian_by<const N: usize>(&self, masses: &Rows) -> Band {
        let (width, flat, strips) =
            (masses.width(), masses.flat(), masses.flat().as_chunks::<N>().0);
        let mut band = Band::zeros(self.n_nodes(), self.n_classes);
        for span in self.spans() {
            for class in 1..self.n_classes {
                for strip in 0..class.div_ceil(N) {
                    let moments = self.moments(
                        &span,
                        #[inline(always)]
                        |u| [(1.0 - u) * (1.0 - u), u * (1.0 - u), u * u],
                        #[inline(always)]
                        |row| {
                            let mass = flat[row * width + class];
                            strips[row * (width / N) + strip].map(|other| mass * other)
                        },
                    );
                    let (left, right) = (span.node, span.node + 1);
                    let pairs = [[left, left], [right, left], [right, right]];
                    let n_pairs = if span.is_sloped { 3 } else { 1 };
                    for (&nodes, moment) in pairs[..n_pairs].iter().zip(moments) {
                        for (other, moment) in (strip * N..class).zip(moment) {
                            band.add_contrast(nodes, [class, other], moment);
                        }
                    }
                }
            }
        }
        band
    }

    /// For each of M `factors` of the fraction of the span passed, Σ factor × `entry(row)`.
    #[inline(always)]
    fn moments<const N: usize, const M: usize>(
        &self,
        span: &Span,
        factors: impl Fn(f64) -> [f64; M],
        entry: impl Fn(usize) -> [f64; N],
    ) -> [[f64; N]; M] {
        let mut moments = [[0.0; N]; M];
        self.each_value(
            span,
            #[inline(always)]
            |fraction, tied| {
                // Two sums hide each other's latency. Adding to −0 is free.
                let ((pairs, rest), mut sums) = (tied.as_chunks::<2>(), [[-0.0; N]; 2]);
                for &[a, b] in pairs {
                    sums[0] = add(sums[0], 1.0, entry(a as usize));
                    sums[1] = add(sums[1], 1.0, entry(b as usize));
                }
                if let &[row] = rest {
                    sums[0] = add(sums[0], 1.0, entry(row as usize));
                }
                let (sum, factors) = (add(sums[0], 1.0, sums[1]), factors(fraction));
                for index in 0..M {
                    moments[index] = add(moments[index], factors[index], sum);
                }
            },
        );
        hide(moments)
    }

    /// Visits the rows at each value that a function takes on the span, with the fraction of the
    /// way to the next node.
    #[inline(always)]
    fn each_value(&self, span: &Span, mut visit: impl FnMut(f64, &[u32])) {
        let (ranking, codes) = (&self.data().ranking, span.codes.clone());
        let rows = ranking.rows(codes.clone());
        if !span.is_sloped {
            return visit(0.0, rows);
        }
        let values = self.data().values();
        let origin = values[codes.start];
        let scale = 1.0 / (values[codes.end] - origin);
        let values = &values[codes.clone()];
        if rows.len() == values.len() {
            for (value, row) in values.iter().zip(rows) {
                visit((value - origin) * scale, std::slice::from_ref(row));
            }
        } else {
            for (value, code) in values.iter().zip(codes) {
                visit((value - origin) * scale, ranking.rows(code..code + 1));
            }
        }
    }
}

#[inline(always)]
fn add<const N: usize>(mut sum: [f64; N], scale: f64, other: [f64; N]) -> [f64; N] {
    for lane in 0..N {
        sum[lane] += scale * other[lane];
    }
    sum
}

/// Out of line, or the optimiser splits the caller's vectors to suit what is done with them next.
#[inline(never)]
fn hide<T>(value: T) -> T {
    std::hint::black_box(value)
}

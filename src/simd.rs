//! Vector instructions chosen at run time, and the dense kernels that use them.
//!
//! Sums run in a fixed order and nothing is fused, so every instruction set gives the same bits.

/// Independent partial sums: enough to hide the latency of an addition.
const LANES: usize = 16;

/// Runs `kernel` compiled for the widest vectors that this processor has.
///
/// Only inlined code benefits, so mark the closure and its callees `#[inline(always)]`.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512dq+avx512bw+bmi2",
    "x86_64+avx2+bmi2",
))]
pub(crate) fn vectorized<R, F: FnOnce() -> R>(kernel: F) -> R {
    kernel()
}

/// Whether a vector register holds eight values.
#[inline(always)]
pub(crate) fn has_wide_registers() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx512f"),
        _ => false,
    }
}

/// Keeps the optimiser from vectorising a loop across blocks, which takes slow gathers.
#[inline(always)]
pub(crate) fn vectorize_within() {
    std::hint::black_box(());
}

/// Asks for `value` to be brought into the cache, without waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    cfg_select! {
        target_arch = "x86_64" => safe_arch::prefetch_t0(value),
        _ => _ = value,
    }
}

#[inline(always)]
pub(crate) fn prefetch_all<T>(values: &[T]) {
    const CACHE_LINE: usize = 64;
    values.iter().step_by(CACHE_LINE / size_of::<T>()).for_each(prefetch);
}

/// `values` in blocks, each of which prefetches a later one. A loop that stores at random places
/// otherwise waits for its input, though it reads that in order.
#[inline(always)]
pub(crate) fn streamed<T>(values: &[T]) -> impl Iterator<Item = &[T]> {
    const BLOCK: usize = 64;
    const BLOCKS_AHEAD: usize = 8;
    let mut upcoming = values.as_chunks::<BLOCK>().0.iter().skip(BLOCKS_AHEAD);
    values.chunks(BLOCK).inspect(move |_| {
        if let Some(block) = upcoming.next() {
            prefetch_all(block);
        }
    })
}

/// Σ `term(a_i, b_i)`, in an order that vectorises.
#[inline(always)]
pub(crate) fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (&a, &b)| sum + term(a, b));
    rest + add_lanes(&lanes)
}

/// Out of line, or the optimiser narrows the caller's loop to the width of this last step.
#[inline(never)]
fn add_lanes(lanes: &[f64; LANES]) -> f64 {
    let quarter: [f64; 4] =
        std::array::from_fn(|i| (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]));
    (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value)
}

/// The largest `term(a_i, b_i)`, or 0.
#[inline(always)]
pub(crate) fn max_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    // Non-negative floats order as their bits do, and a maximum of integers vectorises.
    let bits = a.iter().zip(b).map(|(&a, &b)| term(a, b).to_bits() as i64);
    f64::from_bits(bits.fold(0, i64::max) as u64)
}

/// An integer that orders as `value` does.
#[inline(always)]
pub(crate) fn ordered_bits(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// `y += scale * x`.
#[inline(always)]
pub(crate) fn axpy(scale: f64, x: &[f64], y: &mut [f64]) {
    debug_assert_eq!(x.len(), y.len());
    for (y, x) in y.iter_mut().zip(x) {
        *y += scale * x;
    }
}

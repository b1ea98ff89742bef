//! Sorting a feature's rows by value.

use crate::simd::ordered_bits;

/// The (value, row) pairs by ascending value, then row. Both zeros become +0.
pub(super) fn sort_rows(x: &[f64]) -> Vec<(f64, u32)> {
    // Plain integers sort several times faster than pairs, so the row takes the place of the
    // value's lowest bits, and the few runs that those bits decide are sorted afterwards.
    let row_mask = x.len().next_power_of_two() as i64 - 1;
    let mut keys: Vec<i64> = x
        .iter()
        .zip(0..)
        .map(|(&value, row)| ordered_bits(value + 0.0) & !row_mask | row)
        .collect();
    keys.sort_unstable();
    let pair = |key: &i64| (x[(key & row_mask) as usize] + 0.0, (key & row_mask) as u32);
    let mut sorted: Vec<(f64, u32)> = keys.iter().map(pair).collect();
    if !sorted.is_sorted_by(|a, b| a.0 <= b.0) {
        let same_key = |a: &(f64, u32), b: &(f64, u32)| {
            (ordered_bits(a.0) ^ ordered_bits(b.0)) & !row_mask == 0
        };
        for run in sorted.chunk_by_mut(same_key) {
            run.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
    }
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_a_plain_stable_sort() {
        let x: Vec<f64> = (0..500_i32)
            .map(|i| f64::from(i * 7 % 5 - 2) * (1.0 + f64::from(i * 37 % 11) * f64::EPSILON))
            .chain([-0.0, f64::MAX, f64::MIN, 5e-324])
            .collect();
        let mut expected: Vec<(f64, u32)> = x.iter().copied().zip(0..).collect();
        expected.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
        assert_eq!(sort_rows(&x), expected);
    }
}

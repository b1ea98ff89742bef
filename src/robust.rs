//! Summaries that one wild value cannot move.

/// The median absolute deviation of normal noise is its standard deviation over this.
const SPREAD_PER_DEVIATION: f64 = 1.4826;

/// The least value with at least half the weight at or below it, among (value, weight) pairs.
pub(crate) fn weighted_median(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let mut pairs: Vec<(f64, f64)> = pairs.collect();
    let weight_of = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let (mut wanted, mut rest) = (0.5 * weight_of(&pairs), pairs.as_mut_slice());
    while rest.len() > 1 {
        let half = rest.len() / 2;
        rest.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let (low, high) = rest.split_at_mut(half);
        let below = weight_of(low);
        (wanted, rest) = if below >= wanted { (wanted, low) } else { (wanted - below, high) };
    }
    rest.first().map(|pair| pair.0)
}

/// A robust standard deviation of (value, weight) pairs. It is always positive: where over half
/// the values are tied it describes the others, and it is 1 where all are.
pub(crate) fn spread(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let centre = weighted_median(pairs.clone()).unwrap_or(0.0);
    let deviations = pairs.map(|(value, weight)| ((value - centre).abs(), weight));
    weighted_median(deviations.clone())
        .filter(|&deviation| deviation > 0.0)
        .or_else(|| weighted_median(deviations.filter(|pair| pair.0 > 0.0)))
        .map_or(1.0, |deviation| SPREAD_PER_DEVIATION * deviation)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_median_is_that_of_the_repeated_values(
            pairs in prop::collection::vec((-5..5_i32, 1..4_usize), 1..30),
        ) {
            let mut repeated: Vec<i32> = pairs.iter().flat_map(|&(x, n)| vec![x; n]).collect();
            repeated.sort_unstable();
            let median = weighted_median(pairs.iter().map(|&(x, n)| (f64::from(x), n as f64)));
            prop_assert_eq!(median, Some(f64::from(repeated[(repeated.len() - 1) / 2])));
        }
    }

    #[test]
    fn the_spread_stays_positive_under_ties() {
        let of = |values: &[f64]| spread(values.iter().map(|&value| (value, 1.0)));
        assert_eq!(of(&[0.0, 0.0, 0.0, 0.0, 2.0, 2.0, 1e9]), 2.0 * SPREAD_PER_DEVIATION);
        assert_eq!(of(&[3.0, 3.0]), 1.0);
    }
}

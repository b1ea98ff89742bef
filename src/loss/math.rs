//! `exp` and `ln` without branches or calls, so that loops over rows vectorise.
//!
//! The platform's versions are opaque calls, which would be most of a logistic fit's time.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts. The first has 21 trailing zero bits, so its small multiples are exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0x1f_ffff);
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// Adding 1.5·2⁵² rounds to an integer and leaves that integer in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// 1/k! for k = 0…13.
const EXP_SERIES: [f64; 14] = {
    let mut series = [1.0; 14];
    let mut k = 1;
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

/// 2/(2k + 1) for k = 0…9: the series of 2·atanh(s)/s in s².
const LN_SERIES: [f64; 10] = {
    let mut series = [0.0; 10];
    let mut k = 0;
    while k < series.len() {
        series[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// A polynomial with an even number of coefficients, as two chains to halve the latency.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let (mut even, mut odd) = (coefficients[N - 2], coefficients[N - 1]);
    for k in (0..N / 2 - 1).rev() {
        even = even * (x * x) + coefficients[2 * k];
        odd = odd * (x * x) + coefficients[2 * k + 1];
    }
    even + odd * x
}

/// eˣ within a few units in the last place; 0 below −708 and infinite above 709.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    let shifted = x * LOG2_E + ROUNDER;
    let exponent = shifted - ROUNDER;
    let reduced = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    let power_of_two = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let value = polynomial(&EXP_SERIES, reduced) * power_of_two;
    let value = if x < -708.0 { 0.0 } else { value };
    if x > 709.0 { f64::INFINITY } else { value }
}

/// ln x for a normal positive x. Zero and subnormal numbers give about −709.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    // Split x into 2^exponent times a mantissa in [1/√2, √2).
    let offset = 1f64.to_bits() - FRAC_1_SQRT_2.to_bits();
    let biased = x.abs().to_bits().wrapping_add(offset);
    let exponent = f64::from_bits(ROUNDER.to_bits() + (biased >> 52)) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits((biased & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    exponent * LN_2_HIGH + (exponent * LN_2_LOW + s * polynomial(&LN_SERIES, s * s))
}

/// ln(1 + x) for x ≥ 0, accurate for tiny x too.
#[inline(always)]
pub(crate) fn ln_1p(x: f64) -> f64 {
    let rounded = 1.0 + x;
    ln(rounded) + (x - (rounded - 1.0)) / rounded
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn they_match_the_standard_library() {
        let close = 4.0 * f64::EPSILON;
        for step in -70_000..70_000 {
            let x = f64::from(step) * 0.010_003;
            assert_relative_eq!(exp(x), x.exp(), max_relative = close, epsilon = 0.0);
            let y = x.exp();
            assert_relative_eq!(ln(y), y.ln(), max_relative = close, epsilon = 0.0);
            assert_relative_eq!(ln_1p(y), y.ln_1p(), max_relative = close, epsilon = 0.0);
        }
    }

    #[test]
    fn exp_saturates_at_both_ends() {
        assert_eq!([exp(-1e300), exp(0.0), exp(1e300)], [0.0, 1.0, f64::INFINITY]);
    }
}

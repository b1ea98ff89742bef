//! Ranges, ticks and their labels.
//!
//! Plotters' own ticks assume moderate ranges; these hold for timestamps and for 1e±300.

/// What the user asked of an axis.
#[derive(Clone, Debug, Default)]
pub(super) struct AxisSettings {
    pub label: String,
    pub log: bool,
    pub range: Option<(f64, f64)>,
    pub categories: Vec<String>,
}

/// An axis with a finite, non-empty range. For a log axis the ends are exponents.
#[derive(Debug)]
pub(super) struct Axis {
    low: f64,
    high: f64,
    log: bool,
    pub ticks: Vec<(f64, String)>,
}

/// Values are clamped to this size, so that no difference of two overflows.
const LARGEST: f64 = f64::MAX / 8.0;

impl Axis {
    /// An axis that reaches `values`, plus `margin` times their range on each side.
    pub(super) fn new(settings: &AxisSettings, values: &[f64], margin: f64) -> Self {
        let log = settings.log;
        let fixed = settings.range.map(|(low, high)| [low, high]);
        let shown = fixed.as_ref().map_or(values, |ends| ends).iter();
        let (low, high) = shown
            .filter_map(|&value| transform(value, log))
            .fold(None, |ends, v| ends.map_or(Some((v, v)), |(a, b)| Some((v.min(a), v.max(b)))))
            .unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let padding = if high - low > (1e-13 * size).max(1e-300) {
            margin * (high - low)
        } else if size > 1e-300 && !log {
            size / 2.0
        } else {
            1.0
        };
        let (low, high) = (low - padding, high + padding);
        let ticks = if !settings.categories.is_empty() {
            (0..).map(f64::from).zip(settings.categories.iter().cloned()).collect()
        } else if log {
            log_ticks(low, high)
        } else {
            linear_ticks(low, high)
        };
        Self { low, high, log, ticks }
    }

    /// Where `value` lies: 0 at the low end and 1 at the high end.
    pub(super) fn fraction(&self, value: f64) -> Option<f64> {
        let fraction = (transform(value, self.log)? - self.low) / (self.high - self.low);
        Some(fraction.clamp(-1e9, 1e9))
    }

    /// [`Self::fraction`], for a value inside the range.
    pub(super) fn inside(&self, value: f64) -> Option<f64> {
        self.fraction(value).filter(|fraction| (-1e-9..=1.0 + 1e-9).contains(fraction))
    }
}

fn transform(value: f64, log: bool) -> Option<f64> {
    let value = if log { value.log10() } else { value };
    value.is_finite().then(|| value.clamp(-LARGEST, LARGEST))
}

/// About five multiples of 1, 2 or 5 times a power of ten.
fn linear_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let rough = (high - low) / 6.5;
    let exponent = rough.log10().floor() as i32;
    let (digit, exponent) = [(1.0, exponent), (2.0, exponent), (5.0, exponent)]
        .into_iter()
        .find(|&(digit, _)| digit * 10f64.powi(exponent) >= rough)
        .unwrap_or((1.0, exponent + 1));
    let step = digit * 10f64.powi(exponent);
    let size = low.abs().max(high.abs());
    let magnitude = size.log10().floor() as i32;
    let label = |value: f64| match magnitude {
        _ if value == 0.0 => "0".to_owned(),
        -4..=5 => format!("{value:.*}", (-exponent).max(0) as usize),
        _ => {
            let digits = (magnitude - exponent).max(0) as usize;
            format!("{:e}", format!("{value:.digits$e}").parse().unwrap_or(value))
        }
    };
    let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
    multiples.map(|k| k as f64 * step).map(|value| (value, label(value))).collect()
}

fn log_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let digits: &[u8] = match high - low {
        ..1.0 if high < 307.0 && low > -290.0 => {
            return linear_ticks(10f64.powf(low), 10f64.powf(high));
        }
        ..2.5 => &[1, 2, 5],
        _ => &[1],
    };
    let stride = ((high - low) / 7.0).ceil().max(1.0) as i32;
    let exponents = (low.floor() as i32..=high.ceil() as i32).filter(|e| e % stride == 0);
    exponents
        .flat_map(|exponent| digits.iter().map(move |digit| format!("{digit}e{exponent}")))
        .filter_map(|text| {
            let value: f64 = text.parse().ok()?;
            let label = if low > -4.0 && high < 6.0 { value.to_string() } else { text };
            (low..=high).contains(&value.log10()).then_some((value, label))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], log: bool) -> Vec<String> {
        let axis = Axis::new(&AxisSettings { log, ..AxisSettings::default() }, values, 0.01);
        axis.ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(&[0.0, 1.0], false), ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]);
        assert_eq!(labels(&[-1e9, 1e9], false), ["-1e9", "-5e8", "0", "5e8", "1e9"]);
        assert_eq!(labels(&[0.0, 0.1, 100.0], true), ["0.1", "1", "10", "100"]);
    }

    #[test]
    fn any_range_gets_a_few_distinct_ticks() {
        let ranges = [
            [0.0, 0.0],
            [3.0, 3.0],
            [1.7e12, 1.7e12 + 5.0],
            [1e-300, 3e-300],
            [5e-324, 1e-323],
            [0.3, 0.1 + 0.2],
            [f64::MIN, f64::MAX],
            [1e-300, 1e300],
            [f64::NAN, f64::INFINITY],
        ];
        for (range, log) in ranges.into_iter().flat_map(|range| [(range, false), (range, true)]) {
            let labels = labels(&range, log);
            assert!(labels.len() <= 9 && (log || labels.len() >= 2), "{range:?}: {labels:?}");
            assert!(labels.array_windows().all(|[a, b]| a != b), "{range:?}: {labels:?}");
        }
    }
}

//! Effects at single values of a numeric column.
//!
//! Tax brackets, list prices and codes for "unknown" give some values an effect that their
//! neighbours do not share. A spline can follow that only with narrow hats, at a budget that
//! overfits every other term. So where the first fit leaves clear effects at a column's repeated
//! values, the refit offers those values as levels of their own.

use super::Basis;
use super::design::{Data, Design, Part, Recipe};
use super::fit::{Slopes, standardised};
use crate::Result;
use crate::cgm::{Column, Feature};
use crate::target::Observations;

/// A value must be in this many rows.
const FEWEST_ROWS: f64 = 5.0;
/// Only a column's commonest values are offered.
const MOST_VALUES: usize = 256;
/// Together they may have this share of the rows. With more, spikes would take over the smooth
/// part of the curve, and leave the values between them with no effect at all.
const MOST_SHARE: f64 = 0.25;
/// The values' χ² must be this many standard deviations above that of noise.
const LEAST_EVIDENCE: f64 = 6.0;
/// And this many times as large. Weaker effects cost more in variance than they explain.
const LEAST_RATIO: f64 = 2.0;

/// One repeated value.
struct Run {
    value: f64,
    rows: f64,
    /// The squared sum of its residuals over their summed squares. That is about 1 for noise,
    /// and large where hats have shrunk the residuals but left them all of one sign.
    chi_squared: f64,
}

/// The spike features of the columns that have a default spline among `recipes`.
pub(super) fn encode(
    design: &Design,
    recipes: &[Recipe],
    rows: &Observations,
    slopes: &Slopes,
) -> Result<Vec<(Recipe, Feature)>> {
    let mut encoded = Vec::new();
    for &Recipe { column, ref part } in recipes {
        let settings = design.columns[column];
        if !matches!(part, Part::Numbers { .. }) || settings.basis != Basis::default() {
            continue;
        }
        let Data::Numbers(values) = design.raw(column, rows) else { continue };
        let runs = runs(&values, rows, slopes)?;
        let (chi_squared, count) =
            (runs.iter().map(|run| run.chi_squared).sum(), runs.len() as f64);
        let share = runs.iter().map(|run| run.rows).sum::<f64>() / rows.effective_len();
        if share <= MOST_SHARE
            && standardised(chi_squared, count) > LEAST_EVIDENCE
            && chi_squared > LEAST_RATIO * count
        {
            let mut repeated: Vec<f64> = runs.iter().map(|run| run.value).collect();
            repeated.sort_by(f64::total_cmp);
            let feature = Feature::levels_beside_baseline(&codes(&repeated, &values))?;
            let recipe = Recipe { column, part: Part::Spikes(repeated) };
            encoded.push((recipe, feature.with_penalty(settings.penalty)?));
        }
    }
    Ok(encoded)
}

fn runs(values: &[f64], rows: &Observations, slopes: &Slopes) -> Result<Vec<Run>> {
    let present: Vec<usize> = (0..values.len()).filter(|&row| !values[row].is_nan()).collect();
    let sorted = Column::new(&present.iter().map(|&row| values[row]).collect::<Vec<_>>())?;
    let copies: Vec<f64> = rows.copies().collect();
    let run = |(code, &value): (usize, &f64)| {
        let [mut count, mut sum, mut squares] = [0.0; 3];
        for row in sorted.rows(code..code + 1).iter().map(|&at| present[at as usize]) {
            let residual = slopes.rows[row][0];
            count += copies[row];
            sum += residual;
            squares += residual * residual / copies[row];
        }
        let chi_squared = sum * sum / squares;
        (count >= FEWEST_ROWS && squares > 0.0).then_some(Run { value, rows: count, chi_squared })
    };
    let mut runs: Vec<Run> = sorted.values().iter().enumerate().filter_map(run).collect();
    runs.sort_by(|a, b| b.rows.total_cmp(&a.rows));
    // The commonest value is left to the spline, which it anchors.
    Ok(runs.into_iter().skip(1).take(MOST_VALUES).collect())
}

/// For each value, 1 plus its position in `repeated`, or 0 if it is not there.
pub(super) fn codes(repeated: &[f64], values: &[f64]) -> Vec<u32> {
    let code = |x: &f64| {
        let at = repeated.partition_point(|value| value < x);
        if repeated.get(at) == Some(x) { at as u32 + 1 } else { 0 }
    };
    values.iter().map(code).collect()
}

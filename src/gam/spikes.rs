//! Effects at single values of a numeric column.
//!
//! Tax brackets, list prices and codes for "unknown" give some values an effect that their
//! neighbours do not share. A spline can follow that only with narrow hats, at a budget that
//! overfits every other term. So where a column's repeated values have clear effects beside the
//! first fit's trend, the refit offers those values as levels of their own.

use super::Basis;
use super::design::{Data, Design, Part, Recipe};
use super::fit::{Slopes, standardised};
use super::sample::Features;
use crate::Result;
use crate::cgm::{Feature, Function, Term};
use crate::measure::Spline;
use crate::target::Observations;

/// A value must be in this many rows.
const FEWEST_ROWS: f64 = 5.0;
/// Only a column's commonest values are offered.
const MOST_VALUES: usize = 256;
/// Together they may have this share of the rows. With more, spikes would take over the smooth
/// part of the curve, and leave the values between them with no effect at all.
const MOST_SHARE: f64 = 0.5;
/// The values' χ² must be this many standard deviations above that of noise.
const LEAST_EVIDENCE: f64 = 6.0;
/// And this many times as large. Weaker effects cost more in variance than they explain.
const LEAST_RATIO: f64 = 2.0;
/// The trend at a value is the curve's median over this many distinct values to each side.
const REACH: usize = 3;

/// One repeated value.
struct Run {
    value: f64,
    rows: f64,
    /// The squared sum of its residuals from the trend over their summed squares: about 1 for noise.
    chi_squared: f64,
}

/// The spike features of the columns that have a default spline among a fit's `terms`.
pub(super) fn encode(
    design: &Design,
    features: &Features,
    terms: &[Term],
    rows: &Observations,
    slopes: &Slopes,
) -> Result<Vec<(Recipe, Feature)>> {
    let copies: Vec<f64> = rows.copies().collect();
    let most_copies = copies.iter().copied().fold(0.0, f64::max);
    let mut encoded = Vec::new();
    for term in terms {
        let Function::Spline(curve) = &term.function else { continue };
        let Recipe { column, ref part } = features.recipes[term.feature];
        let settings = design.columns[column];
        let is_plain = matches!(part, Part::Numbers { .. }) && settings.basis == Basis::default();
        let ties = features.features[term.feature].ties();
        let may_repeat = |tie: &[u32]| tie.len() as f64 * most_copies >= FEWEST_ROWS;
        if !is_plain || !ties.clone().any(may_repeat) {
            continue;
        }
        let Data::Numbers(values) = design.raw(column, rows) else { continue };
        // Of the rows that the solver counts as tied, some may be missing, or differ by rounding.
        let value_of = |tie: &[u32]| {
            tie.iter().map(|&row| values[row as usize] + 0.0).find(|value| !value.is_nan())
        };
        let (distinct, ties): (Vec<f64>, Vec<&[u32]>) =
            ties.filter_map(|tie| Some((value_of(tie)?, tie))).unzip();
        let runs = ties.iter().enumerate().filter(|(_, tie)| may_repeat(tie));
        let runs = runs.filter_map(|(at, tie)| {
            let (value, hat) = (distinct[at], hat(curve, &distinct, at));
            let rows = tie.iter().map(|&row| row as usize).filter(|&row| values[row] == value);
            let residual = |[slope, curvature]: [f64; 2]| slope - curvature * hat;
            Run::new(value, rows.map(|row| (copies[row], residual(slopes.rows[row]))))
        });
        let runs = candidates(runs.collect(), rows.effective_len());
        let (chi_squared, count) =
            (runs.iter().map(|run| run.chi_squared).sum(), runs.len() as f64);
        if standardised(chi_squared, count) > LEAST_EVIDENCE && chi_squared > LEAST_RATIO * count {
            let mut repeated: Vec<f64> = runs.iter().map(|run| run.value).collect();
            repeated.sort_by(f64::total_cmp);
            let feature = Feature::levels_beside_baseline(&codes(&repeated, &values))?;
            let recipe = Recipe { column, part: Part::Spikes(repeated) };
            encoded.push((recipe, feature.with_penalty(settings.penalty)?));
        }
    }
    Ok(encoded)
}

/// How far the curve stands out from its trend at `distinct[at]`. It is 0 on a monotone stretch.
fn hat(curve: &Spline, distinct: &[f64], at: usize) -> f64 {
    let mut heights: [f64; 2 * REACH + 1] = std::array::from_fn(|step| {
        curve.value(distinct[(at + step).saturating_sub(REACH).min(distinct.len() - 1)])
    });
    heights[REACH] - *heights.select_nth_unstable_by(REACH, f64::total_cmp).1
}

impl Run {
    /// From the copies and the weighted residual of each of its rows.
    fn new(value: f64, rows: impl Iterator<Item = (f64, f64)>) -> Option<Self> {
        let [mut count, mut sum, mut squares] = [0.0; 3];
        for (copies, residual) in rows {
            count += copies;
            sum += residual;
            squares += residual * residual / copies;
        }
        let chi_squared = sum * sum / squares;
        (count >= FEWEST_ROWS && squares > 0.0).then_some(Self { value, rows: count, chi_squared })
    }
}

/// The runs that may become spikes, given that the spline must keep the bulk of the rows.
fn candidates(mut runs: Vec<Run>, n_rows: f64) -> Vec<Run> {
    let most_rows = MOST_SHARE * n_rows;
    runs.retain(|run| run.rows <= most_rows);
    runs.sort_by(|a, b| b.rows.total_cmp(&a.rows));
    runs.truncate(MOST_VALUES);
    if runs.iter().map(|run| run.rows).sum::<f64>() <= most_rows { runs } else { Vec::new() }
}

/// For each value, 1 plus its position in `repeated`, or 0 if it is not there.
pub(super) fn codes(repeated: &[f64], values: &[f64]) -> Vec<u32> {
    let code = |x: &f64| {
        let at = repeated.partition_point(|value| value < x);
        if repeated.get(at) == Some(x) { at as u32 + 1 } else { 0 }
    };
    values.iter().map(code).collect()
}

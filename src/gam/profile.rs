//! What a model keeps of its training columns, so that its terms can be centred, ranked and drawn.

use super::design::{Data, Design, has_missing};
use super::{Curve, Effect, Level};
use crate::table::Values;
use crate::target::Observations;

const RUG_TICKS: usize = 64;
/// The rug's quantiles come from at most this many rows.
const RUG_ROWS: usize = 512;

/// One column, before anything is fitted to it.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    /// The effect that is zero everywhere.
    pub(super) blank: Effect,
    pub(super) has_missing: bool,
    /// The numbers, or the table's codes, of the rows that describe the column.
    pub(super) values: Vec<f64>,
    /// For a categorical column, the table's code for each level of `blank`.
    pub(super) codes: Vec<u32>,
}

impl Profile {
    /// Ranges and levels come from all the observations, and `values` from `rows` alone.
    pub(super) fn new(design: &Design, column: usize, rows: &Observations) -> Self {
        let all = &design.observations;
        match (design.raw(column, all), design.raw(column, rows), &design.column(column).values) {
            (Data::Numbers(all), Data::Numbers(values), _) => {
                let bounds = (f64::INFINITY, f64::NEG_INFINITY);
                let range = all.iter().fold(bounds, |(low, high), &x| {
                    (if x < low { x } else { low }, if x > high { x } else { high })
                });
                let rug = rug(&values, rows);
                let blank = Effect::Curve(Curve { spline: None, spikes: Vec::new(), range, rug });
                let has_missing = has_missing(&all);
                Self { blank, has_missing, values: values.into_owned(), codes: Vec::new() }
            }
            (Data::Codes(codes), Data::Codes(values), Values::Categorical(categories)) => Self {
                values: values.into_iter().map(f64::from).collect(),
                ..Self::categorical(&categories.levels, &codes, all)
            },
            _ => unreachable!("a column has one kind"),
        }
    }

    /// The position of a table's code among the levels, or their number for the missing code.
    pub(super) fn level(&self, code: u32) -> usize {
        self.codes.partition_point(|&seen| seen < code)
    }

    fn categorical(names: &[String], codes: &[u32], rows: &Observations) -> Self {
        let mut weights = vec![0.0; names.len() + 1];
        codes
            .iter()
            .enumerate()
            .for_each(|(row, &code)| weights[code as usize] += rows.weight(row));
        let total: f64 = weights.iter().sum();
        let seen = (0..names.len()).filter(|&code| weights[code] > 0.0);
        let level = |code: usize| Level {
            name: names[code].clone(),
            effect: 0.0,
            share: weights[code] / total,
        };
        Self {
            blank: Effect::Levels(seen.clone().map(level).collect()),
            has_missing: weights[names.len()] > 0.0,
            values: Vec::new(),
            codes: seen.map(|code| code as u32).collect(),
        }
    }
}

/// Evenly spaced weighted quantiles.
fn rug(values: &[f64], rows: &Observations) -> Vec<f64> {
    let picked = spread_out(values.len(), RUG_ROWS).into_iter().map(|row| row as usize);
    let mut pairs: Vec<(f64, f64)> =
        picked.map(|row| (values[row], rows.weight(row))).filter(|pair| !pair.0.is_nan()).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let spacing = pairs.iter().map(|pair| pair.1).sum::<f64>() / RUG_TICKS as f64;
    let (mut ticks, mut passed) = (Vec::with_capacity(RUG_TICKS), 0.0);
    for (value, weight) in pairs {
        passed += weight;
        while ticks.len() < RUG_TICKS && (ticks.len() as f64 + 0.5) * spacing <= passed {
            ticks.push(value);
        }
    }
    ticks
}

/// At most `count` of `n_rows` rows: one from each of as many equal stretches. Its place in the
/// stretch follows the golden ratio, so that periodic data is not seen at one phase only.
pub(super) fn spread_out(n_rows: usize, count: usize) -> Vec<u32> {
    let count = count.min(n_rows) as u64;
    let edge = |stretch: u64| stretch * n_rows as u64 / count;
    let pick = |stretch: u64| {
        let phase = u64::from((stretch as u32).wrapping_mul(0x9E37_79B9));
        (edge(stretch) + (((edge(stretch + 1) - edge(stretch)) * phase) >> 32)) as u32
    };
    (0..count).map(pick).collect()
}

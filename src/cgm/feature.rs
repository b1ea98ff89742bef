//! A column together with its family of atoms and their prices.

use std::fmt;
use std::sync::Arc;

use super::data::{Data, Family};
use super::{Basis, Column, Scaling, cells, scaling};
use crate::error::{check_length, check_parameter, check_values};
use crate::{Error, Result};

/// The largest factor on a feature's prices, and one over the smallest.
const MOST_PENALTY: f64 = 1e12;
/// The price of a level's effect: that of the two knots of a binary feature.
const LEVEL_PRICE: f64 = 2.0;
/// Under quantile scaling, gaps below this share of the interquartile range are rounding errors.
const ROUNDING_GAP: f64 = 1e-12;
/// Gram entries hold the square of (range / typical spread)^degree, which must stay finite.
const LARGEST_POWER: f64 = 1e130;
/// Terms that grow this much along a tail must cancel at its end, which leaves only a few digits.
const LARGEST_TAIL: f64 = 1e13;
/// Of a smooth knot with a growing tail, over the usual price. Cheaper ones would buy weights so
/// large that their tails could not cancel.
const LEAST_PRICE: f64 = 1e-6;

/// One feature as the solver sees it. Clones share their data.
#[derive(Clone)]
pub struct Feature {
    pub(super) data: Arc<Data>,
    /// Multiplies every price.
    pub(super) penalty: f64,
}

impl Feature {
    /// A numeric feature, with prices learnt from its rows and their `weights`.
    ///
    /// A column that is constant up to rounding never enters a model.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for an invalid `basis` or for growing tails and an extreme value,
    /// [`Error::Overflow`] if the range is too wide, and [`Error::LengthMismatch`] or
    /// [`Error::InvalidValue`] unless there is one positive weight per row.
    pub fn spline(
        mut column: Column,
        basis: Basis,
        scaling: Scaling,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        basis.validate()?;
        if let Some(weights) = weights {
            check_weights(weights, column.n_rows())?;
        }
        merge_rounding_errors(&mut column, scaling);
        let (mut unit, mut prices) = (1.0, Vec::new());
        if column.values.len() > 1 {
            let typical = interquartile_range(&column.values);
            let relative_range = range(&column.values) / typical;
            let power = relative_range.powi(basis.degree.max(1) as i32);
            if !(power <= LARGEST_POWER && (1e-290..1e290).contains(&typical)) {
                return Err(Error::Overflow { what: "the range of the feature".into() });
            }
            if relative_range.powi(basis.tail_degree() as i32) > LARGEST_TAIL {
                let what = "a tail that grows all the way to so extreme a value of the feature";
                return Err(Error::Unsupported { what: what.into() });
            }
            unit = 2_f64.powi(typical.log2() as i32);
            column.values.iter_mut().for_each(|value| *value /= unit);
            prices = spline_prices(&column, basis, scaling, weights);
        }
        Ok(Self::new(Family::Spline(basis), column, unit, prices))
    }

    /// A categorical feature, given as each row's level. Each level's effect has price 2.
    ///
    /// # Errors
    /// [`Error::TooLarge`] for more than 2³² − 1 rows.
    pub fn levels(levels: &[u32]) -> Result<Self> {
        Self::levels_with_first_price(levels, LEVEL_PRICE)
    }

    /// As [`levels`](Self::levels), but level 0 is a baseline whose effect no budget can buy.
    pub(crate) fn levels_beside_baseline(levels: &[u32]) -> Result<Self> {
        Self::levels_with_first_price(levels, if levels.contains(&0) { 1e100 } else { LEVEL_PRICE })
    }

    fn levels_with_first_price(levels: &[u32], first: f64) -> Result<Self> {
        let column = Column::new(&levels.iter().map(|&level| level.into()).collect::<Vec<_>>())?;
        let n_levels = column.values.len();
        let mut prices = vec![LEVEL_PRICE; if n_levels > 1 { n_levels } else { 0 }];
        prices.iter_mut().take(1).for_each(|price| *price = first);
        Ok(Self::new(Family::Levels, column, 1.0, prices))
    }

    fn new(family: Family, column: Column, unit: f64, prices: Vec<f64>) -> Self {
        let codes_per_cell = cells::codes_per_cell(column.n_rows(), column.values.len());
        let data = Data::new(family, column, unit, prices, codes_per_cell);
        Self { data: Arc::new(data), penalty: 1.0 }
    }

    /// The same feature with every price multiplied by `factor`.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless the resulting factor is between 1e-12 and 1e12.
    pub fn with_penalty(mut self, factor: f64) -> Result<Self> {
        self.penalty *= factor;
        let allowed = (MOST_PENALTY.recip()..=MOST_PENALTY).contains(&self.penalty);
        check_parameter("penalty", "between 1e-12 and 1e12", self.penalty, allowed)?;
        Ok(self)
    }

    /// As [`with_penalty`](Self::with_penalty) for a `factor` of 1 or more, up to the limit.
    pub(crate) fn dearer(self, factor: f64) -> Self {
        Self { penalty: (self.penalty * factor).min(MOST_PENALTY), ..self }
    }

    /// The budget that a uniform feature needs to rise by 1 across its range.
    pub(super) fn price_of_a_rise(&self) -> f64 {
        self.penalty * [1.0, 2.0, 16.0, 192.0][self.data.basis().degree]
    }

    /// The rows of each distinct value.
    pub(crate) fn ties(&self) -> impl Iterator<Item = &[u32]> + Clone {
        (0..self.data.n_codes()).map(|code| self.data.ranking.rows(code..code + 1))
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.data.ranking.n_rows()
    }
}

impl fmt::Debug for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feature")
            .field("family", &self.data.family)
            .field("n_rows", &self.n_rows())
            .field("penalty", &self.penalty)
            .finish_non_exhaustive()
    }
}

pub(super) fn check_weights(weights: &[f64], n_rows: usize) -> Result<()> {
    check_length("the weights", n_rows, weights.len())?;
    check_values("the weights", "finite and positive", weights, |weight| weight > 0.0)?;
    if weights.iter().sum::<f64>().is_finite() {
        return Ok(());
    }
    Err(Error::Overflow { what: "the sum of the weights".into() })
}

fn spline_prices(
    column: &Column,
    basis: Basis,
    scaling: Scaling,
    weights: Option<&[f64]>,
) -> Vec<f64> {
    if basis.degree == 0 {
        return vec![1.0; column.values.len()];
    }
    let mut prices = scaling::spreads(column, scaling, weights);
    if basis.is_smooth() {
        let power = |spread: f64| spread.powi(basis.degree as i32);
        let share = if basis.tail_degree() > 0 { LEAST_PRICE } else { 0.0 };
        let least = share * power(interquartile_range(&column.values));
        prices.iter_mut().for_each(|spread| *spread = power(*spread).max(least));
    }
    prices
}

/// Without this, values that differ by rounding alone would make a step that costs nothing.
fn merge_rounding_errors(column: &mut Column, scaling: Scaling) {
    let within = |ulps: f64, low: f64, high: f64| high - low <= ulps * f64::EPSILON * high.abs();
    let [lowest, .., highest] = column.values[..] else { return };
    if within(2.0, lowest, highest) {
        return column.merge(|_, _| true);
    }
    // Distinct timestamps can be a few ulps apart, so the gap must also be nothing to the range.
    let negligible = ROUNDING_GAP * (highest - lowest);
    column.merge(|low, high| high - low <= negligible && within(2.0, low, high));
    if scaling == Scaling::Quantile && column.values.len() > 1 {
        let gap = ROUNDING_GAP * interquartile_range(&column.values);
        // An infinite gap is left for the check on overflow.
        column.merge(|low, high| high - low < gap && gap.is_finite());
    }
}

fn range(values: &[f64]) -> f64 {
    values[values.len() - 1] - values[0]
}

/// Of two or more distinct values. From four on, it leaves out both extremes.
fn interquartile_range(values: &[f64]) -> f64 {
    let quarter = values.len() / 4;
    range(&values[quarter..values.len() - quarter])
}

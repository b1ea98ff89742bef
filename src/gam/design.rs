//! How the columns of a table become the solver's features, on all rows or on those of a fold.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::pairs::{self, Derived};
use super::settings::{ColumnSettings, Settings, in_column};
use super::spikes;
use crate::cgm::{self, Basis, Feature, Function, Scaling};
use crate::table::{Column, Values};
use crate::target::{Observations, gather};
use crate::{Result, Table, parallel, robust};

/// Below this many cells, waking the other threads costs more than sorting.
const PARALLEL_CELLS: usize = 20_000;

/// A checked table, with its observations and settings.
pub(super) struct Design<'a> {
    pub(super) table: &'a Table<'a>,
    pub(super) observations: Observations,
    pub(super) settings: &'a Settings,
    pub(super) scaling: Scaling,
    pub(super) columns: Vec<ColumnSettings>,
    /// The pairs of columns that the caller named.
    pub(super) pairs: BTreeSet<[usize; 2]>,
}

/// How one of the solver's features is read from the table.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub(super) column: usize,
    pub(super) part: Part,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    /// The column's numbers, with `fill` for a missing one.
    Numbers { fill: f64 },
    /// 1 where a number is missing, and 0 elsewhere.
    Missing,
    /// The table's codes, in which missing is a level.
    Levels,
    /// The [codes](spikes::codes) of these repeated values.
    Spikes(Vec<f64>),
    /// A function of this column and a later one.
    Pair(Box<Derived>),
}

impl Recipe {
    /// The one or two columns that the feature reads.
    pub(super) fn columns(&self) -> impl Iterator<Item = usize> {
        let other = if let Part::Pair(derived) = &self.part { Some(derived.other) } else { None };
        std::iter::once(self.column).chain(other)
    }
}

/// One feature on some rows.
pub(super) enum Data<'a> {
    Numbers(Cow<'a, [f64]>),
    Codes(Vec<u32>),
}

impl Data<'_> {
    /// Adds a function of this feature to each row's sum.
    pub(super) fn add(&self, function: &Function, sums: &mut [f64]) {
        match (self, function) {
            (Self::Numbers(xs), Function::Spline(spline)) => spline.add_to(xs, sums),
            (Self::Codes(codes), Function::Levels(effects)) => {
                let count = effects.iter().map(|effect| effect.0 as usize + 1).max().unwrap_or(0);
                let mut by_code = vec![0.0; count];
                effects.iter().for_each(|&(code, effect)| by_code[code as usize] = effect);
                for (sum, &code) in sums.iter_mut().zip(codes) {
                    *sum += by_code.get(code as usize).unwrap_or(&0.0);
                }
            }
            _ => unreachable!("a feature's function is of the feature's kind"),
        }
    }
}

/// Each complete numeric column, sorted on all the observations, for folds to take subsets of.
pub(super) struct Sorted(Vec<Option<cgm::Column>>);

impl<'a> Design<'a> {
    pub(super) fn new(
        table: &'a Table<'a>,
        observations: Observations,
        settings: &'a Settings,
    ) -> Result<Self> {
        let columns = settings.resolve(table)?;
        let pairs = settings.interactions.resolve(table, &columns)?;
        let scaling = settings.scaling.unwrap_or_default();
        let design = Self { table, observations, settings, scaling, columns, pairs };
        design.each_column(|index| design.column(index).check())?;
        Ok(design)
    }

    pub(super) fn column(&self, index: usize) -> &'a Column<'a> {
        &self.table.columns()[index]
    }

    fn each_column<R: Send>(&self, work: impl Fn(usize) -> Result<R> + Sync) -> Result<Vec<R>> {
        let columns = 0..self.columns.len();
        if self.observations.len() * columns.len() < PARALLEL_CELLS {
            return columns.map(work).collect();
        }
        parallel::try_map(columns, &work)
    }

    pub(super) fn sort(&self) -> Result<Sorted> {
        let sort = |index| {
            let Values::Numeric(numbers) = &self.column(index).values else { return Ok(None) };
            let values = numbers.gather(self.observations.kept.as_deref());
            (!has_missing(&values)).then(|| cgm::Column::new(&values)).transpose()
        };
        self.each_column(sort).map(Sorted)
    }

    /// Whether some column's distinct values reach beyond Tukey's outer fences: three
    /// interquartile ranges from the quartiles.
    pub(super) fn has_long_tails(&self) -> Result<bool> {
        let has_tail = |index| {
            let Data::Numbers(all) = self.raw(index, &self.observations) else { return Ok(false) };
            let present: Vec<f64> = all.iter().copied().filter(|x| !x.is_nan()).collect();
            let sorted = cgm::Column::new(&present)?;
            let values @ &[lowest, .., highest] = sorted.values() else { return Ok(false) };
            let [low, high] = [values.len() / 4, values.len() * 3 / 4].map(|code| values[code]);
            Ok((low - lowest).max(highest - high) > 3.0 * (high - low))
        };
        Ok(self.each_column(has_tail)?.contains(&true))
    }

    /// The features of all the observations.
    pub(super) fn encode(&self) -> Result<Vec<(Recipe, Feature)>> {
        self.encode_with(&self.observations, |_| Ok(None))
    }

    /// The features of `rows`: the observations at `positions`, or else all of them. Whatever is
    /// learnt comes from these rows alone.
    pub(super) fn encode_sorted(
        &self,
        sorted: &Sorted,
        rows: &Observations,
        positions: Option<&[u32]>,
    ) -> Result<Vec<(Recipe, Feature)>> {
        self.encode_with(rows, |index| match (&sorted.0[index], positions) {
            (Some(column), Some(positions)) => column.subset(positions).map(Some),
            (column, _) => Ok(column.clone()),
        })
    }

    fn encode_with(
        &self,
        rows: &Observations,
        presorted: impl Fn(usize) -> Result<Option<cgm::Column>> + Sync,
    ) -> Result<Vec<(Recipe, Feature)>> {
        let encode = |column: usize| {
            let parts = (self.encode_column(column, rows, presorted(column)?))
                .map_err(|error| in_column(error, &self.column(column).label()))?;
            let priced = |(part, feature): (Part, Feature)| {
                Ok((Recipe { column, part }, feature.with_penalty(self.columns[column].penalty)?))
            };
            parts.into_iter().map(priced).collect::<Result<Vec<_>>>()
        };
        let main_effects = self.each_column(encode)?.into_iter().flatten();
        Ok(main_effects.chain(pairs::encode(self, self.pairs.iter().copied(), rows)?).collect())
    }

    fn encode_column(
        &self,
        column: usize,
        rows: &Observations,
        presorted: Option<cgm::Column>,
    ) -> Result<Vec<(Part, Feature)>> {
        let (basis, weights) = (self.columns[column].basis, rows.weights.as_deref());
        let spline = |sorted| Feature::spline(sorted, basis, self.scaling, weights);
        let complete = |sorted| Ok(vec![(Part::Numbers { fill: f64::NAN }, spline(sorted)?)]);
        if let Some(sorted) = presorted {
            return complete(sorted);
        }
        let values = match self.raw(column, rows) {
            Data::Codes(codes) => return Ok(vec![(Part::Levels, Feature::levels(&codes)?)]),
            Data::Numbers(values) => values,
        };
        if !self.has_missing(column) {
            return complete(cgm::Column::new(&values)?);
        }
        let fill = fill_value(&values, rows);
        let indicator = cgm::Column::new(&missing_indicator(&values))?;
        Ok(vec![
            (Part::Numbers { fill }, spline(cgm::Column::new(&filled(values, fill))?)?),
            (Part::Missing, Feature::spline(indicator, Basis::default(), Scaling::Range, weights)?),
        ])
    }

    /// Whether any observation lacks this number. Every fold then gets its indicator.
    fn has_missing(&self, column: usize) -> bool {
        let Values::Numeric(numbers) = &self.column(column).values else { return false };
        numbers.nan_is_missing && has_missing(&numbers.gather(self.observations.kept.as_deref()))
    }

    /// A column as the table has it.
    pub(super) fn raw(&self, column: usize, rows: &Observations) -> Data<'a> {
        let rows = rows.kept.as_deref();
        match &self.column(column).values {
            Values::Numeric(numbers) => Data::Numbers(numbers.gather(rows)),
            Values::Categorical(categories) => Data::Codes(gather(&categories.codes, rows)),
        }
    }

    pub(super) fn read(&self, recipe: &Recipe, rows: &Observations) -> Data<'a> {
        match (self.raw(recipe.column, rows), &recipe.part) {
            (Data::Numbers(xs), &Part::Numbers { fill }) => Data::Numbers(filled(xs, fill)),
            (Data::Numbers(xs), Part::Missing) => Data::Numbers(missing_indicator(&xs).into()),
            (Data::Numbers(xs), Part::Spikes(values)) => Data::Codes(spikes::codes(values, &xs)),
            (data, Part::Pair(derived)) => derived.read(data, self.raw(derived.other, rows)),
            (data, _) => data,
        }
    }
}

pub(super) fn has_missing(values: &[f64]) -> bool {
    // Without an early exit, this vectorises.
    values.iter().fold(false, |found, value| found | value.is_nan())
}

/// What stands in for a missing number: the weighted median of the others.
pub(super) fn fill_value(values: &[f64], rows: &Observations) -> f64 {
    let weighted = values.iter().enumerate().map(|(row, &x)| (x, rows.weight(row)));
    robust::weighted_median(weighted.filter(|(x, _)| !x.is_nan())).unwrap_or(0.0)
}

fn missing_indicator(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| f64::from(value.is_nan())).collect()
}

fn filled(mut values: Cow<[f64]>, fill: f64) -> Cow<[f64]> {
    if has_missing(&values) {
        values.to_mut().iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = fill);
    }
    values
}

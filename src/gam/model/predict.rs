//! Predictions for tables and single rows. Every way of asking adds in one order, and so gives
//! the same bits: the intercept, the terms, the pairs, the offset.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::term::Bound;
use super::{Axis, Effect, Model, Pair, Row};
use crate::loss::Link;
use crate::table::Column;
use crate::{AsTable, Error, Result, Table, parallel, simd};

/// Rows whose sums stay in the first-level cache while every term is added.
const BLOCK_ROWS: usize = 512;
/// Rows that are worth a task of their own.
const TASK_ROWS: usize = 32 * BLOCK_ROWS;

/// Each row's η, in parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Contributions {
    names: Vec<String>,
    n_rows: usize,
    /// One part after another.
    values: Vec<f64>,
}

impl Contributions {
    /// The parts: `(intercept)`, each term, each pair, and `(offset)` for an offset or exposure.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The parts of one row. Added up in this order they give exactly
    /// [`predict_link`](Model::predict_link).
    ///
    /// # Panics
    /// If there is no such row.
    pub fn row(&self, row: usize) -> Vec<f64> {
        assert!(row < self.n_rows, "row {row} of {}", self.n_rows);
        self.values[row..].iter().step_by(self.n_rows).copied().collect()
    }
}

/// A level that training did not see, and that therefore adds zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unseen {
    /// The name of the column.
    pub column: String,
    /// The level.
    pub level: String,
    /// How many rows have it.
    pub rows: usize,
}

/// A model with the columns that it reads.
struct Plan<'a> {
    terms: Vec<Bound<'a>>,
    pairs: Vec<(&'a Pair, [&'a Column<'a>; 2])>,
    offset: Option<Cow<'a, [f64]>>,
}

impl Plan<'_> {
    fn n_parts(&self) -> usize {
        self.terms.len() + self.pairs.len()
    }

    /// Adds one term or pair to the `sums` of the rows from `start` on.
    fn add(
        &self,
        part: usize,
        start: usize,
        sums: &mut [f64],
        buffer: &mut Vec<f64>,
    ) -> Result<()> {
        let Some(pair) = part.checked_sub(self.terms.len()) else {
            return self.terms[part].add_to(start, sums, buffer);
        };
        let (pair, columns) = self.pairs[pair];
        pair.add_to(columns, start, sums)
    }
}

impl Model {
    /// Predicts each row on the response scale: the mean, or the positive class's probability.
    ///
    /// Only the columns that the model uses are read.
    ///
    /// # Errors
    /// An [`Error`] that names a column that is absent or of the wrong kind, a value that is not
    /// finite, a missing value where training had none, or an offset or exposure that is needed.
    pub fn predict(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<f64>> {
        self.predict_through(&x.as_table(), self.schema.link)
    }

    /// Predicts each row's η, on the link scale.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_link(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<f64>> {
        self.predict_through(&x.as_table(), Link::Identity)
    }

    /// Predicts one row on the response scale, without allocating.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), and [`Error::LengthMismatch`] unless the row has one
    /// value for each of the [`inputs`](Self::inputs).
    pub fn predict_row<'r>(&self, row: impl Into<Row<'r>>) -> Result<f64> {
        let mean = self.schema.link.inverse(self.predict_row_link(row)?);
        check_finite(&[mean], 0).map(|()| mean)
    }

    /// Predicts one row's η, without allocating.
    ///
    /// # Errors
    /// As for [`predict_row`](Self::predict_row).
    pub fn predict_row_link<'r>(&self, row: impl Into<Row<'r>>) -> Result<f64> {
        let row = row.into();
        row.check_length(self.inputs().len())?;
        let offset = row.total_offset(self.schema.offsets, self.schema.link)?;
        let mut eta = self.intercept;
        for term in &self.terms {
            eta += term.value_in_row(row.get(term.input), 0)?;
        }
        for pair in &self.pairs {
            eta += pair.value_in_row(pair.inputs.map(|input| row.get(input)), 0)?;
        }
        let eta = offset.map_or(eta, |offset| eta + offset);
        check_finite(&[eta], 0).map(|()| eta)
    }

    /// Splits each row's η into what the intercept, each term and the offset add.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn contributions(&self, x: &(impl AsTable + ?Sized)) -> Result<Contributions> {
        let table = x.as_table();
        let (plan, n_rows) = (self.plan(&table)?, table.n_rows());
        let mut names = vec!["(intercept)".to_owned()];
        names.extend(self.terms.iter().map(|term| term.name.clone()));
        names.extend(self.pairs.iter().map(Pair::name));
        let mut values = vec![0.0; names.len() * n_rows];
        values[..n_rows].fill(self.intercept);
        let parts = values[n_rows..].chunks_mut(n_rows.max(1)).enumerate();
        parallel::try_map(parts, |(part, values)| {
            plan.add(part, 0, values, &mut Vec::new())?;
            check_finite(values, 0)
        })?;
        if let Some(offset) = &plan.offset {
            names.push("(offset)".to_owned());
            values.extend_from_slice(offset);
        }
        Ok(Contributions { names, n_rows, values })
    }

    /// The levels in `x` that training did not see, in the columns that the model uses.
    ///
    /// # Errors
    /// An [`Error`] that names a column that is absent or of the wrong kind.
    pub fn unseen_levels(&self, x: &(impl AsTable + ?Sized)) -> Result<Vec<Unseen>> {
        let table = x.as_table();
        let known = self.known_levels();
        let columns = table.select(self.inputs(), known.keys().copied())?;
        let mut unseen = Vec::new();
        for ((&input, known), column) in known.iter().zip(columns) {
            let categories = column.categories()?;
            let mut counts = vec![0; categories.levels.len() + 1];
            categories.codes.iter().for_each(|&code| counts[code as usize] += 1);
            for (level, rows) in categories.levels.iter().zip(counts) {
                if known.binary_search(&level).is_err() {
                    let column = self.inputs()[input].name.clone();
                    unseen.push(Unseen { column, level: level.clone(), rows });
                }
            }
        }
        Ok(unseen)
    }

    /// The training levels of each categorical input that the model reads.
    fn known_levels(&self) -> BTreeMap<usize, Vec<&String>> {
        let of_terms = self.terms.iter().filter_map(|term| match &term.effect {
            Effect::Levels(levels) => Some((term.input, levels.iter().map(|l| &l.name).collect())),
            Effect::Curve(_) => None,
        });
        let axes = self.pairs.iter().flat_map(|pair| pair.inputs.into_iter().zip(&pair.axes));
        let of_pairs = axes.filter_map(|(input, axis)| match axis {
            Axis::Categorical { levels, .. } => Some((input, levels.iter().collect())),
            Axis::Numeric { .. } => None,
        });
        of_terms.chain(of_pairs).collect()
    }

    fn plan<'a>(&'a self, table: &'a Table<'a>) -> Result<Plan<'a>> {
        let columns = table.select(self.inputs(), self.inputs_read())?;
        self.schema.offsets.require(table.offsets())?;
        let (of_terms, of_pairs) = columns.split_at(self.terms.len());
        let terms = self.terms.iter().zip(of_terms).map(|(term, column)| term.bind(column));
        Ok(Plan {
            terms: terms.collect::<Result<_>>()?,
            pairs: self.pairs.iter().zip(of_pairs.as_chunks().0.iter().copied()).collect(),
            offset: table.total_offset(self.link())?,
        })
    }

    fn predict_through(&self, table: &Table, link: Link) -> Result<Vec<f64>> {
        let plan = self.plan(table)?;
        let mut predictions = vec![0.0; table.n_rows()];
        parallel::try_map(predictions.chunks_mut(TASK_ROWS).enumerate(), |(task, sums)| {
            let mut buffer = Vec::new();
            for (block, sums) in sums.chunks_mut(BLOCK_ROWS).enumerate() {
                let start = task * TASK_ROWS + block * BLOCK_ROWS;
                sums.fill(self.intercept);
                (0..plan.n_parts())
                    .try_for_each(|part| plan.add(part, start, sums, &mut buffer))?;
                if let Some(offset) = &plan.offset {
                    simd::axpy(1.0, &offset[start..start + sums.len()], sums);
                }
                check_finite(sums, start)?;
                if link != Link::Identity {
                    simd::vectorized(
                        #[inline(always)]
                        || sums.iter_mut().for_each(|eta| *eta = link.inverse(*eta)),
                    );
                    check_finite(sums, start)?;
                }
            }
            Ok(())
        })?;
        Ok(predictions)
    }
}

/// Tails that are not flat, and the log link, can overflow on finite input.
#[inline]
fn check_finite(predictions: &[f64], start: usize) -> Result<()> {
    match predictions.iter().position(|value| !value.is_finite()) {
        None => Ok(()),
        Some(row) => {
            Err(Error::Overflow { what: format!("the prediction of row {}", start + row) })
        }
    }
}

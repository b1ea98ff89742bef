//! From a [`Sheet`]'s columns to the library's tables, and from its errors back to lines.

use saturating_splines::{Error, Table};

use super::{Sheet, Values};

/// The values of `rows`.
pub fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

/// The columns that a model reads.
#[derive(Default)]
pub struct Features<'a> {
    pub columns: Vec<(&'a str, Values<'a>)>,
    pub offset: Option<Vec<f64>>,
    pub exposure: Option<Vec<f64>>,
}

impl Features<'_> {
    /// The table of `rows`.
    pub fn table(&self, rows: &[usize]) -> Table<'static> {
        let mut table = Table::new();
        for (name, values) in &self.columns {
            table = match values {
                Values::Numeric(numbers) => table.numeric_with_missing(*name, pick(numbers, rows)),
                Values::Categorical(levels) => {
                    table.categorical_with_missing(*name, pick(levels, rows))
                }
            };
        }
        if self.columns.is_empty() {
            // A table takes its length from its columns, and a constant model reads none.
            table = table.numeric("(no features)", vec![0.0; rows.len()]);
        }
        if let Some(offset) = &self.offset {
            table = table.offset(pick(offset, rows));
        }
        if let Some(exposure) = &self.exposure {
            table = table.exposure(pick(exposure, rows));
        }
        table
    }
}

impl Sheet {
    /// An error about the table of `rows`, with the file's line in place of the table's row.
    pub fn locate(&self, error: Error, rows: &[usize]) -> anyhow::Error {
        match error {
            Error::InvalidValue { what, row, expected, value } => {
                anyhow::anyhow!(
                    "{what} must be {expected}, got {value} on line {}",
                    self.line(rows[row])
                )
            }
            Error::UnexpectedMissing { column, row } => anyhow::anyhow!(
                "column `{column}` has no value on line {}, and the model was trained without \
                 missing values there",
                self.line(rows[row])
            ),
            error => error.into(),
        }
    }
}

/// Tells the user of each column's levels that training did not see.
pub fn warn_of_unseen(unseen: &[saturating_splines::gam::Unseen]) {
    for levels in unseen.chunk_by(|a, b| a.column == b.column) {
        let rows: usize = levels.iter().map(|unseen| unseen.rows).sum();
        let names: Vec<_> = levels.iter().map(|unseen| &unseen.level).collect();
        eprintln!(
            "warning: column `{}` has unseen levels, which get effect zero, in {rows} row(s): {}",
            levels[0].column,
            super::sheet::list(&names)
        );
    }
}

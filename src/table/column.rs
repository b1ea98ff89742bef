//! One column of a table.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use crate::{Error, Result, limits};

#[derive(Clone, Debug)]
pub(crate) struct Column<'a> {
    pub(crate) name: String,
    pub(crate) values: Values<'a>,
}

#[derive(Clone, Debug)]
pub(crate) enum Values<'a> {
    Numeric(Numbers<'a>),
    Categorical(Categories),
}

impl<'a> Column<'a> {
    pub(crate) fn len(&self) -> usize {
        match &self.values {
            Values::Numeric(numbers) => numbers.len,
            Values::Categorical(categories) => categories.codes.len(),
        }
    }

    /// How errors call this column.
    pub(crate) fn label(&self) -> String {
        format!("column `{}`", self.name)
    }

    pub(crate) fn numbers(&self) -> Result<&Numbers<'a>> {
        match &self.values {
            Values::Numeric(numbers) => Ok(numbers),
            Values::Categorical(_) => Err(self.wrong_type("numeric")),
        }
    }

    pub(crate) fn categories(&self) -> Result<&Categories> {
        match &self.values {
            Values::Categorical(categories) => Ok(categories),
            Values::Numeric(_) => Err(self.wrong_type("categorical")),
        }
    }

    fn wrong_type(&self, expected: &'static str) -> Error {
        Error::ColumnType { column: self.name.clone(), expected }
    }

    /// Refuses infinities, a NaN that was not declared missing, and too many levels.
    pub(crate) fn check(&self) -> Result<()> {
        let numbers = match &self.values {
            Values::Numeric(numbers) => numbers,
            Values::Categorical(categories) => {
                let what = format!("the number of levels of {}", self.label());
                return limits::check(&what, categories.levels.len(), limits::MAX_LEVELS);
            }
        };
        let allowed = |value: f64| value.is_finite() || (numbers.nan_is_missing && value.is_nan());
        match numbers.iter().position(|value| !allowed(value)) {
            None => Ok(()),
            Some(row) => Err(Error::InvalidValue {
                what: self.label(),
                row,
                expected: if numbers.nan_is_missing { "finite or missing" } else { "finite" },
                value: numbers.get(row),
            }),
        }
    }
}

/// Numbers at a fixed stride, so that row-major data needs no transposed copy.
#[derive(Clone, Debug)]
pub(crate) struct Numbers<'a> {
    data: Cow<'a, [f64]>,
    len: usize,
    stride: usize,
    pub(crate) nan_is_missing: bool,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(data: Cow<'a, [f64]>, nan_is_missing: bool) -> Self {
        Self { len: data.len(), data, stride: 1, nan_is_missing }
    }

    pub(super) fn strided(data: &'a [f64], len: usize, stride: usize) -> Self {
        Self { data: data.into(), len, stride, nan_is_missing: false }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> f64 {
        self.data[row * self.stride]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = f64> {
        (0..self.len).map(|row| self.get(row))
    }

    /// The values of `rows`, or of all rows; borrowed where they lie side by side.
    pub(crate) fn gather(&self, rows: Option<&[u32]>) -> Cow<'_, [f64]> {
        match rows {
            Some(rows) => rows.iter().map(|&row| self.get(row as usize)).collect(),
            None if self.stride == 1 => self.data[..self.len].into(),
            None => self.iter().collect(),
        }
    }

    /// The values of a range of rows, copied into `buffer` only if they are strided.
    pub(crate) fn block<'s>(&'s self, rows: Range<usize>, buffer: &'s mut Vec<f64>) -> &'s [f64] {
        if self.stride == 1 {
            return &self.data[rows];
        }
        buffer.clear();
        buffer.extend(rows.map(|row| self.get(row)));
        buffer
    }
}

/// Text values as codes into their sorted levels, so that nothing depends on the row order.
#[derive(Clone, Debug)]
pub(crate) struct Categories {
    pub(crate) levels: Vec<String>,
    /// A missing value has the code `levels.len()`.
    pub(crate) codes: Vec<u32>,
}

impl Categories {
    pub(crate) fn new<S: AsRef<str>>(values: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut arrivals: HashMap<String, u32> = HashMap::new();
        let mut arrival = |level: &str| {
            arrivals.get(level).copied().unwrap_or_else(|| {
                let code = arrivals.len() as u32;
                arrivals.insert(level.to_owned(), code);
                code
            })
        };
        let mut codes: Vec<u32> = (values.into_iter())
            .map(|value| value.map_or(u32::MAX, |level| arrival(level.as_ref())))
            .collect();
        let mut levels: Vec<(String, u32)> = arrivals.into_iter().collect();
        levels.sort_unstable();
        let mut ranks = vec![0; levels.len()];
        for (rank, (_, arrival)) in levels.iter().enumerate() {
            ranks[*arrival as usize] = rank as u32;
        }
        for code in &mut codes {
            *code = ranks.get(*code as usize).copied().unwrap_or(levels.len() as u32);
        }
        Self { levels: levels.into_iter().map(|(level, _)| level).collect(), codes }
    }

    /// The level of a row, or `None` if it is missing.
    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.levels.get(self.codes[row] as usize).map(String::as_str)
    }
}

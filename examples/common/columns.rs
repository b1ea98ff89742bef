//! What the columns of a [`Sheet`] hold: numbers, categories, or something to ask about.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::number::{Decimal, is_missing};
use super::sheet::{Sheet, list};

/// A column of text with more levels than this is categorical only if the user says so.
const MAX_UNDECLARED_LEVELS: usize = 1000;
/// Up to this many levels pass even if they look like ids or numbers: think of age bands.
const FEW_LEVELS: usize = 12;

/// The values of a feature.
#[derive(Debug, PartialEq)]
pub enum Values<'a> {
    /// NaN where a value is missing.
    Numeric(Vec<f64>),
    /// `None` where a value is missing.
    Categorical(Vec<Option<&'a str>>),
}

/// The rows to fit on and the rows to score.
#[derive(Debug, PartialEq)]
pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Sheet {
    /// A column of numbers with none missing.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        self.check_complete(column)?;
        self.numbers_with_missing(column)
    }

    /// A column of numbers, with NaN for each missing one.
    pub fn numbers_with_missing(&self, column: usize) -> Result<Vec<f64>> {
        let decimal = self.decimal_of(column)?;
        let parse = |(row, cell)| match decimal.parse(cell) {
            Some(value) => Ok(value),
            None if is_missing(cell) => Ok(f64::NAN),
            None if Decimal::shown_by(cell).is_some() => {
                bail!("{}, which has the other decimal mark", self.quote(column, row))
            }
            None => bail!("{}, which is not a finite number", self.quote(column, row)),
        };
        self.cells(column).enumerate().map(parse).collect()
    }

    /// A column of text with none missing.
    pub fn labels(&self, column: usize) -> Result<Vec<&str>> {
        self.check_complete(column)?;
        Ok(self.cells(column).collect())
    }

    /// A column of text, with `None` for each missing value.
    pub fn levels(&self, column: usize) -> Vec<Option<&str>> {
        self.cells(column).map(|cell| (!is_missing(cell)).then_some(cell)).collect()
    }

    /// Whether the column holds numbers, perhaps with stray words among them.
    pub fn is_numeric(&self, column: usize) -> bool {
        let present = self.cells(column).filter(|cell| !is_missing(cell));
        let is_number =
            |cell| Decimal::Point.parse(cell).or_else(|| Decimal::Comma.parse(cell)).is_some();
        let words: Vec<&str> = present.clone().filter(|cell| !is_number(cell)).collect();
        if 2 * words.len() <= present.clone().count() {
            return true;
        }
        // A word such as "none" may fill most rows of a column that has many different numbers.
        let distinct_words = words.into_iter().collect::<BTreeSet<_>>().len();
        present.collect::<BTreeSet<_>>().len() > distinct_words + FEW_LEVELS
    }

    /// A column whose kind is inferred. Anything doubtful is an error that says what to do.
    pub fn feature(&self, column: usize) -> Result<Values<'_>> {
        let name = &self.names()[column];
        let values = match self.numbers_with_missing(column) {
            Err(_) if !self.is_numeric(column) => {
                self.check_levels(column).map(|()| Values::Categorical(self.levels(column)))
            }
            numbers => numbers.map(Values::Numeric),
        };
        values.map_err(|error| {
            anyhow::anyhow!(
                "{error}; correct the file, or list `{name}` under --ignore or --categorical"
            )
        })
    }

    /// The rows that a column of `train` and `test` marks as each. Without one, all are `train`.
    pub fn split(&self, column: Option<usize>) -> Result<Split> {
        let Some(column) = column else {
            return Ok(Split { train: (0..self.n_rows()).collect(), test: Vec::new() });
        };
        let mut split = Split { train: Vec::new(), test: Vec::new() };
        for (row, cell) in self.cells(column).enumerate() {
            match cell.to_ascii_lowercase().as_str() {
                "train" => split.train.push(row),
                "test" => split.test.push(row),
                _ => bail!("{}, which is neither `train` nor `test`", self.quote(column, row)),
            }
        }
        let name = &self.names()[column];
        ensure!(!split.train.is_empty(), "column `{name}` marks no row as `train`");
        ensure!(!split.test.is_empty(), "column `{name}` marks no row as `test`");
        Ok(split)
    }

    /// Refuses labels of which two differ only in case, width or a final period.
    pub fn check_spelling(&self, column: usize) -> Result<()> {
        let mut spellings = HashMap::new();
        for level in self.distinct_levels(column) {
            let key = level.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
            if let Some(other) = spellings.insert(key, level) {
                let row = self.cells(column).position(|cell| cell == level).unwrap_or_default();
                bail!("{}, and elsewhere the similar `{other}`", self.quote(column, row));
            }
        }
        Ok(())
    }

    fn distinct_levels(&self, column: usize) -> Vec<&str> {
        let levels: BTreeSet<_> = self.cells(column).filter(|cell| !is_missing(cell)).collect();
        levels.into_iter().collect()
    }

    fn check_levels(&self, column: usize) -> Result<()> {
        let levels = self.distinct_levels(column);
        let count = levels.len();
        let n_present = self.cells(column).filter(|cell| !is_missing(cell)).count();
        let n_quantities = levels.iter().filter(|level| looks_like_a_quantity(level)).count();
        let suspicion = match count {
            ..=FEW_LEVELS => None,
            _ if 2 * n_quantities > count => Some("dates, codes or numbers with units"),
            _ if 2 * count > n_present || count > MAX_UNDECLARED_LEVELS => Some("ids or free text"),
            _ => None,
        };
        if let Some(suspicion) = suspicion {
            let (name, examples) = (&self.names()[column], list(&levels[..2]));
            bail!(
                "column `{name}` has {count} different texts, such as {examples}, which look like {suspicion}"
            );
        }
        self.check_spelling(column)
    }

    /// The decimal mark that the user gave, or the column shows, or else the file shows.
    fn decimal_of(&self, column: usize) -> Result<Decimal> {
        if let Some(decimal) =
            self.decimal.or_else(|| self.cells(column).find_map(Decimal::shown_by))
        {
            return Ok(decimal);
        }
        let Some((row, cell)) =
            self.cells(column).enumerate().find(|(_, cell)| Decimal::is_ambiguous(cell))
        else {
            return Ok(Decimal::Point);
        };
        let shown = self.marks_shown.get_or_init(|| {
            let cells = (0..self.names().len()).flat_map(|column| self.cells(column));
            [Decimal::Point, Decimal::Comma]
                .map(|mark| cells.clone().any(|cell| Decimal::shown_by(cell) == Some(mark)))
        });
        match shown {
            [true, false] => Some(Decimal::Point),
            [false, true] => Some(Decimal::Comma),
            // Semicolons are the sign of a locale in which 1.234 is over a thousand.
            [false, false] if self.delimiter != b';' && !cell.contains(',') => Some(Decimal::Point),
            _ => None,
        }
        .with_context(|| {
            let cell = self.quote(column, row);
            format!("{cell}, which reads as two numbers without --decimal point or --decimal comma")
        })
    }

    fn check_complete(&self, column: usize) -> Result<()> {
        match self.cells(column).position(is_missing) {
            Some(row) => {
                bail!("column `{}` has no value on line {}", self.names()[column], self.line(row))
            }
            None => Ok(()),
        }
    }

    fn quote(&self, column: usize, row: usize) -> String {
        let cell = self.cells(column).nth(row).unwrap_or_default();
        format!("column `{}` has `{cell:.60}` on line {}", self.names()[column], self.line(row))
    }
}

/// Whether a text starts with a number or is mostly digits, as do `$12`, `3 kg` and `Jan 2, 2020`.
fn looks_like_a_quantity(text: &str) -> bool {
    let signs = text.chars().filter(|c| c.is_alphanumeric());
    signs.clone().next().is_some_and(char::is_numeric)
        || 2 * signs.clone().filter(|c| c.is_numeric()).count() > signs.count().max(6)
}

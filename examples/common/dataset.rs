//! The file's columns, each in the role that the flags give it.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use saturating_splines::Target;

use super::{Features, Sheet, Split, Values, pick};

#[derive(clap::Args)]
#[command(next_help_heading = "Columns (every other one is a feature)")]
pub struct Columns {
    /// The column to predict
    #[arg(long, value_name = "COL")]
    pub target: String,
    /// The class whose probability is predicted [default: the later one in sorted order]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// A column of `train` and `test`; the test rows are only scored
    #[arg(long, value_name = "COL")]
    pub split: Option<String>,
    /// Row weights
    #[arg(long, value_name = "COL")]
    pub weights: Option<String>,
    /// A known part of the prediction, on the link scale
    #[arg(long, value_name = "COL")]
    pub offset: Option<String>,
    /// A known factor of the mean, such as years insured
    #[arg(long, value_name = "COL")]
    pub exposure: Option<String>,
    /// Features to treat as categories, whatever they look like
    #[arg(long, value_name = "COLS")]
    pub categorical: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLS")]
    pub ignore: Vec<String>,
}

pub struct Dataset<'a> {
    pub sheet: &'a Sheet,
    pub features: Features<'a>,
    pub outcome: Outcome,
    pub weights: Option<Vec<f64>>,
    pub split: Split,
    positive: Option<&'a str>,
}

pub enum Outcome {
    Numbers(Vec<f64>),
    Labels(Vec<String>),
}

impl<'a> Dataset<'a> {
    /// Kinds are inferred from all rows, so that training and test rows agree on them.
    pub fn new(sheet: &'a Sheet, flags: &'a Columns, classifies: bool) -> Result<Self> {
        let mut roles = HashMap::new();
        let mut assign = |column: usize, flag: &'static str| match roles.insert(column, flag) {
            Some(other) if other != flag => {
                bail!("column `{}` is given to both {other} and {flag}", sheet.names()[column])
            }
            _ => Ok(column),
        };
        let target = assign(sheet.find(&flags.target)?, "--target")?;
        let mut optional = |name: &Option<String>, flag| {
            name.as_ref().map(|name| assign(sheet.find(name).context(flag)?, flag)).transpose()
        };
        let split = sheet.split(optional(&flags.split, "--split")?)?;
        let mut numbers = |name, flag| optional(name, flag)?.map(|c| sheet.numbers(c)).transpose();
        let weights = numbers(&flags.weights, "--weights")?;
        let offset = numbers(&flags.offset, "--offset")?;
        let exposure = numbers(&flags.exposure, "--exposure")?;
        for (names, flag) in [(&flags.ignore, "--ignore"), (&flags.categorical, "--categorical")] {
            for column in sheet.find_all(names).context(flag)? {
                assign(column, flag)?;
            }
        }

        let mut columns = Vec::new();
        for (column, name) in sheet.names().iter().enumerate() {
            match roles.get(&column).copied() {
                None => columns.push((name.as_str(), sheet.feature(column)?)),
                Some("--categorical") => {
                    columns.push((name, Values::Categorical(sheet.levels(column))))
                }
                Some(_) => {}
            }
        }
        let positive = flags.positive.as_deref();
        ensure!(classifies || positive.is_none(), "--positive needs --loss logistic");
        let outcome = read_outcome(sheet, target, classifies)?;
        let features = Features { columns, offset, exposure };
        Ok(Self { sheet, features, outcome, weights, split, positive })
    }

    /// The target of the training rows.
    pub fn target(&self) -> Target<'static> {
        let rows = &self.split.train;
        let mut target = match &self.outcome {
            Outcome::Numbers(values) => Target::new(pick(values, rows)),
            Outcome::Labels(labels) => Target::labels(rows.iter().map(|&row| &labels[row])),
        };
        if let Some(weights) = &self.weights {
            target = target.weights(pick(weights, rows));
        }
        if let Some(positive) = self.positive {
            target = target.positive_class(positive);
        }
        target
    }
}

fn read_outcome(sheet: &Sheet, column: usize, classifies: bool) -> Result<Outcome> {
    match sheet.numbers(column) {
        // Written out afresh, so that 1 and 1.0 are one class.
        Ok(numbers) if classifies => {
            Ok(Outcome::Labels(numbers.iter().map(|number| (number + 0.0).to_string()).collect()))
        }
        Ok(numbers) => Ok(Outcome::Numbers(numbers)),
        Err(_) if classifies => {
            sheet.check_spelling(column)?;
            Ok(Outcome::Labels(sheet.labels(column)?.into_iter().map(String::from).collect()))
        }
        Err(error) if sheet.is_numeric(column) => Err(error),
        Err(error) => bail!("{error}; for class labels, pass --loss logistic or multinomial"),
    }
}

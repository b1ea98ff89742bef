//! Prints a saved model's prediction for each row of a CSV file.
//!
//! ```text
//! cargo run --release --example predict -- model.json new.csv > predictions.csv
//! ```

mod common;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use common::{Features, Format, Sheet, Values};
use saturating_splines::gam::{Contributions, Input, Model, MulticlassModel};
use saturating_splines::{Table, saved_kind};

/// Prints CSV: a header, then each row's prediction on the response scale.
#[derive(Parser)]
struct Options {
    /// A model saved by `fit --save`
    model: PathBuf,
    /// A CSV file with the columns that the model uses, in any order
    file: PathBuf,
    /// Add each term's contribution; they sum to the prediction on the link scale
    #[arg(long)]
    contributions: bool,
    /// The column of offsets [default: the one used in training]
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// The column of exposures [default: the one used in training]
    #[arg(long, value_name = "COL")]
    exposure: Option<String>,
    #[command(flatten)]
    format: Format,
}

fn main() -> ExitCode {
    common::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let mut output = Output::default();
    if saved_kind(&options.model)? == "multiclass" {
        let model = MulticlassModel::load(&options.model)?;
        // The scores all read the same columns.
        with_table(options, &model.scores()[0], |table| {
            let probabilities = model.predict(table)?;
            for (class, column) in model.classes().iter().zip(probabilities.column_iter()) {
                output.push(format!("P({class})"), column.iter().copied().collect());
            }
            if options.contributions {
                for (class, parts) in model.classes().iter().zip(model.contributions(table)?) {
                    output.push_parts(parts, &format!(" on {class}"));
                }
            }
            Ok(())
        })?;
    } else {
        let model = Model::load(&options.model)?;
        with_table(options, &model, |table| {
            output.push("prediction".to_owned(), model.predict(table)?);
            if options.contributions {
                output.push_parts(model.contributions(table)?, "");
            }
            Ok(())
        })?;
    }
    output.write()
}

/// Reads the columns that `model` needs, for `predict` to use.
fn with_table(
    options: &Options,
    model: &Model,
    predict: impl FnOnce(&Table) -> saturating_splines::Result<()>,
) -> Result<()> {
    let selected = model.selected();
    let sheet = Sheet::read(&options.file, options.format, &selected)?;
    let numbers = |flag: &Option<String>, role: &str| {
        let read = |name| sheet.numbers(sheet.find(name)?);
        let numbers = flag.as_deref().or(model.note(role)).map(read).transpose();
        numbers.with_context(|| format!("the model needs its {role} (see --{role})"))
    };
    let features = Features {
        columns: read_inputs(&sheet, model.inputs(), &selected)?,
        offset: numbers(&options.offset, "offset")?,
        exposure: numbers(&options.exposure, "exposure")?,
    };
    let rows: Vec<usize> = (0..sheet.n_rows()).collect();
    let table = features.table(&rows);
    predict(&table).map_err(|error| sheet.locate(error, &rows))?;
    common::warn_of_unseen(&model.unseen_levels(&table)?);
    Ok(())
}

/// The `selected` inputs, each read as the kind that it had in training.
fn read_inputs<'a>(
    sheet: &'a Sheet,
    inputs: &'a [Input],
    selected: &[&str],
) -> Result<Vec<(&'a str, Values<'a>)>> {
    let selected: std::collections::HashSet<_> = selected.iter().collect();
    let read = |input: &'a Input| {
        let column = sheet.find(&input.name)?;
        let values = if input.categorical {
            Values::Categorical(sheet.levels(column))
        } else {
            Values::Numeric(sheet.numbers_with_missing(column)?)
        };
        Ok((input.name.as_str(), values))
    };
    inputs.iter().filter(|input| selected.contains(&input.name.as_str())).map(read).collect()
}

/// The columns to print. Each name starts with a word of ours, so that a spreadsheet never takes
/// a user's text for a formula.
#[derive(Default)]
struct Output {
    header: Vec<String>,
    columns: Vec<Vec<f64>>,
    parts: Vec<Contributions>,
}

impl Output {
    fn push(&mut self, name: String, column: Vec<f64>) {
        self.header.push(name);
        self.columns.push(column);
    }

    /// Contributions come after all other columns.
    fn push_parts(&mut self, parts: Contributions, suffix: &str) {
        self.header.extend(parts.names().iter().map(|name| format!("effect of {name}{suffix}")));
        self.parts.push(parts);
    }

    /// Numbers get the fewest digits that read back to the same bits.
    fn write(&self) -> Result<()> {
        let mut writer = csv::Writer::from_writer(std::io::stdout().lock());
        writer.write_record(&self.header)?;
        let mut out = std::io::BufWriter::new(writer.into_inner().map_err(|e| e.into_error())?);
        for row in 0..self.columns[0].len() {
            let predictions = self.columns.iter().map(|column| column[row]);
            let parts = self.parts.iter().flat_map(|parts| parts.row(row));
            for (column, value) in predictions.chain(parts).enumerate() {
                write!(out, "{}{value:?}", if column == 0 { "" } else { "," })?;
            }
            writeln!(out)?;
        }
        Ok(out.flush()?)
    }
}

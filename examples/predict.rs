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
use saturating_splines::gam::{Input, Model};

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
    let model = Model::load(&options.model)?;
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
    let predictions = model.predict(&table).map_err(|error| sheet.locate(error, &rows))?;
    common::warn_of_unseen(&model.unseen_levels(&table)?);
    let parts = options.contributions.then(|| model.contributions(&table)).transpose()?;

    let mut header = vec!["prediction".to_owned()];
    header.extend(
        parts.iter().flat_map(|parts| parts.names()).map(|name| format!("effect of {name}")),
    );
    write_csv(
        &header,
        rows.iter().map(|&row| {
            [predictions[row]].into_iter().chain(parts.iter().flat_map(move |parts| parts.row(row)))
        }),
    )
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

/// Numbers get the fewest digits that read back to the same bits. Each name in the header starts
/// with a word of ours, so that a spreadsheet never takes a user's text for a formula.
fn write_csv(
    header: &[String],
    rows: impl Iterator<Item = impl Iterator<Item = f64>>,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(std::io::stdout().lock());
    writer.write_record(header)?;
    let mut out = std::io::BufWriter::new(writer.into_inner().map_err(|error| error.into_error())?);
    for row in rows {
        for (column, value) in row.enumerate() {
            write!(out, "{}{value:?}", if column == 0 { "" } else { "," })?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}

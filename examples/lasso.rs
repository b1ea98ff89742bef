//! Fits a sparse linear model to a CSV file. `docs/prox.md` describes the flags.
//!
//! ```text
//! cargo run --release --example lasso -- data.csv --target price
//! ```

mod common;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use common::{Columns, Dataset, Format, LossName, LossOptions, Sheet};
use saturating_splines::prox::{Groups, Linear, Penalty};
use serde_json::json;

/// Fits a lasso, elastic net or group lasso to a CSV file. Without --lambda, it is cross-validated.
#[derive(Parser)]
struct Options {
    /// A CSV file with a header
    file: PathBuf,
    #[command(flatten)]
    loss: LossOptions,
    /// The penalty's multiplier, on the scale of the mean loss
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// The share of the l1 term. The rest is ridge, or the groups' norms [default: 1, or 0 with --groups]
    #[arg(long, value_name = "A", allow_negative_numbers = true)]
    l1_ratio: Option<f64>,
    /// Columns that leave the model together, such as `a,b,c d,e`. Any other is a group by itself
    #[arg(long, value_name = "COLS", num_args = 1..)]
    groups: Vec<String>,
    /// Where groups overlap, keep whole groups instead of dropping whole groups
    #[arg(long, requires = "groups", conflicts_with = "l1_ratio")]
    latent: bool,
    /// Penalise the coefficients in the columns' own units
    #[arg(long)]
    no_standardize: bool,
    /// The relative duality gap at which to stop [default: 1e-6]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Write the model as JSON, for `prox::Model::load`
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    format: Format,
}

fn main() -> ExitCode {
    common::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let loss = options.loss.build()?;
    if let Some(Ok(file)) = options.save.as_ref().map(std::fs::canonicalize) {
        ensure!(options.file.canonicalize().ok() != Some(file), "--save would overwrite the data");
    }
    let sheet = Sheet::read(&options.file, options.format, &[&options.columns.target])?;
    let data = Dataset::new(&sheet, &options.columns, options.loss.loss == LossName::Logistic)?;
    ensure!(!data.features.columns.is_empty(), "the file has no features");
    let mut linear = Linear::with_loss(loss)
        .penalty(penalty(options, &data)?)
        .standardize(!options.no_standardize);
    if let Some(lambda) = options.lambda {
        linear = linear.lambda(lambda);
    }
    if let Some(tolerance) = options.tolerance {
        linear = linear.tolerance(tolerance);
    }

    let (rows, start) = (&data.split.train, Instant::now());
    let model = linear
        .fit(&data.features.table(rows), data.target())
        .map_err(|error| sheet.locate(error, rows))?;
    let seconds = start.elapsed().as_secs_f64();
    if let Some(file) = &options.save {
        model.save(file)?;
    }

    let mut scores = Vec::new();
    if options.columns.split.is_some() {
        let rows = &data.split.test;
        let eta = model
            .predict_link(&data.features.table(rows))
            .map_err(|error| sheet.locate(error, rows))?;
        scores = data.score(&eta, model.classes(), &options.loss)?;
    }

    let (mut out, certificate) = (std::io::stdout().lock(), model.certificate());
    if options.json {
        let mut report = json!({
            "intercept": model.intercept(),
            "coefficients": model.coefficients(),
            "names": model.coefficient_names(),
            "lambda": certificate.lambda,
            "objective": certificate.objective,
            "gap": certificate.gap,
            "converged": certificate.status.is_converged(),
            "fit_seconds": seconds,
        });
        scores.iter().for_each(|(name, score)| report["test"][name] = json!(score));
        writeln!(out, "{report}")?;
    } else {
        write!(out, "{model}")?;
        for (name, score) in scores {
            writeln!(out, "Test {} {score:.4e}", name.replace('_', " "))?;
        }
    }
    Ok(())
}

fn penalty(options: &Options, data: &Dataset) -> Result<Penalty> {
    if options.groups.is_empty() {
        return Ok(options
            .l1_ratio
            .map_or(Penalty::Lasso, |l1_ratio| Penalty::ElasticNet { l1_ratio }));
    }
    let features = &data.features.columns;
    let feature = |column: usize| {
        let name = &data.sheet.names()[column];
        let position = features.iter().position(|(feature, _)| feature == name);
        position.with_context(|| format!("column `{name}` is not a feature"))
    };
    let members = |list: &String| -> Result<Vec<usize>> {
        data.sheet.find_all(std::slice::from_ref(list))?.into_iter().map(feature).collect()
    };
    let lists =
        options.groups.iter().map(members).collect::<Result<Vec<_>>>().context("--groups")?;
    let groups = Groups::new(features.len(), lists)?;
    Ok(match options.l1_ratio {
        Some(l1_ratio) => Penalty::SparseGroup { groups, l1_ratio },
        None if options.latent => Penalty::LatentGroup(groups),
        None => Penalty::Group(groups),
    })
}

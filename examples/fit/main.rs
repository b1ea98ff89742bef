//! Fits a model to a CSV file. `docs/command-line.md` describes the flags.
//!
//! ```text
//! cargo run --release --example fit -- data.csv --target price --save model.json
//! ```

#![allow(unreachable_pub, reason = "nothing in a program is reachable from outside")]

#[path = "../common/mod.rs"]
mod common;
mod dataset;
mod options;
mod scores;

use std::io::Write;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use common::{LossName, Sheet};
use cpu_time::ProcessTime;
use dataset::Dataset;
use indicatif::{ProgressBar, ProgressStyle};
use options::Options;
use saturating_splines::Progress;
use saturating_splines::gam::{Dialect, Gam, Model, Path, Sql};
use serde_json::json;

fn main() -> ExitCode {
    common::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let threads = options.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    let loss = options.loss.build()?;
    if let Some(Ok(model_file)) = options.output.save.as_ref().map(std::fs::canonicalize) {
        ensure!(
            options.file.canonicalize().ok() != Some(model_file),
            "--save would overwrite the data"
        );
    }
    let sheet = Sheet::read(&options.file, options.format, &[&options.columns.target])?;
    let data = Dataset::new(&sheet, &options.columns, options.loss.loss == LossName::Logistic)?;

    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let (mut model, path) = fit(Gam::with_loss(loss.clone()), &data, options)?;
    let (wall, cpu) = (wall.elapsed(), cpu.elapsed());

    // Files come first, so that a bad test row does not cost the fit.
    let output = &options.output;
    if let Some(file) = &output.save {
        for (key, column) in
            [("offset", &options.columns.offset), ("exposure", &options.columns.exposure)]
        {
            column.iter().for_each(|column| model.set_note(key, column));
        }
        model.save(file)?;
    }
    if let Some(folder) = &output.plot {
        model.plot_terms().save(folder.join("terms.svg"))?;
        model.plot_tuning().map(|figure| figure.save(folder.join("tuning.svg"))).transpose()?;
        path.as_ref().map(|path| path.plot().save(folder.join("path.svg"))).transpose()?;
    }
    let sql = output
        .sql
        .then(|| anyhow::Ok(model.to_sql_with(&sql_settings(options, &sheet)?)?))
        .transpose()?;
    let deviance = (options.loss.loss != LossName::PseudoHuber).then_some(&*loss);
    let scores = options.columns.split.as_ref().map(|_| data.score(&model, deviance));
    let scores = scores.transpose().context("cannot score the test rows")?;

    let mut out = std::io::stdout().lock();
    let certificate = model.certificate();
    if output.json {
        let mut report = json!({
            "tau": certificate.tau,
            "loss": certificate.loss,
            "gap": certificate.gap,
            "converged": certificate.status.is_converged(),
            "knots": model.n_knots(),
            "features": model.selected().len(),
            "fit_seconds": wall.as_secs_f64(),
            "cpu_seconds": cpu.as_secs_f64(),
        });
        scores.into_iter().flatten().for_each(|(name, score)| report["test"][name] = json!(score));
        sql.into_iter().for_each(|sql| report["sql"] = json!(sql));
        writeln!(out, "{report}")?;
    } else if let Some(sql) = sql {
        if !certificate.status.is_converged() {
            eprintln!("warning: {}", certificate.status);
        }
        writeln!(out, "{sql}")?;
    } else {
        path.iter().try_for_each(|path| writeln!(out, "{path}"))?;
        if output.details { writeln!(out, "{model:#}") } else { writeln!(out, "{model}") }?;
        for (name, score) in scores.into_iter().flatten() {
            let decimals = (4.0 - score.log10().floor()).clamp(0.0, 12.0) as usize;
            writeln!(out, "Test {} {score:.decimals$}", name.replace('_', " "))?;
        }
    }
    Ok(())
}

fn fit(gam: Gam, data: &Dataset, options: &Options) -> Result<(Model, Option<Path>)> {
    let gam = options.splines.add_interactions(gam, data.sheet)?;
    let gam = options.budget.apply(options.splines.apply(gam, data.sheet)?)?;
    let (gam, _bar) = with_progress_bar(gam)?;
    let (table, target) = (data.features.table(&data.split.train), data.target());
    match options.budget.path {
        Some(_) => gam.path(&table, target).map(|path| (path.last(), Some(path))),
        None => gam.fit(&table, target).map(|model| (model, None)),
    }
    .map_err(|error| data.sheet.locate(error, &data.split.train))
}

/// The bar shows only on a terminal, and clears itself when dropped.
fn with_progress_bar<L>(gam: Gam<L>) -> Result<(Gam<L>, ProgressBar)> {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {msg}")?;
    let bar = ProgressBar::no_length().with_style(style);
    if bar.is_hidden() {
        return Ok((gam, bar));
    }
    let shown = bar.downgrade();
    let show = move |progress: &Progress| {
        if let Some(bar) = shown.upgrade() {
            // A growing grid has no length, so its bar slows down as it nears the end.
            bar.set_length(progress.steps.unwrap_or(progress.step + 10) as u64);
            bar.set_position(progress.step as u64);
            bar.set_message(format!("{}, tau = {:.3e}", progress.stage, progress.parameter));
        }
        ControlFlow::Continue(())
    };
    Ok((gam.progress(show), bar))
}

fn sql_settings(options: &Options, sheet: &Sheet) -> Result<Sql> {
    let mut sql = Sql::new().dialect(match options.output.dialect {
        options::Dialect::Standard => Dialect::Standard,
        options::Dialect::Spark => Dialect::Spark,
    });
    if let Some(offset) = &options.columns.offset {
        sql = sql.offset(&sheet.names()[sheet.find(offset)?]);
    }
    if let Some(exposure) = &options.columns.exposure {
        sql = sql.exposure(&sheet.names()[sheet.find(exposure)?]);
    }
    Ok(sql)
}

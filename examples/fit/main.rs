//! Fits a model to a CSV file. `docs/command-line.md` describes the flags.
//!
//! ```text
//! cargo run --release --example fit -- data.csv --target price --save model.json
//! ```

#![allow(unreachable_pub, reason = "nothing in a program is reachable from outside")]

#[path = "../common/mod.rs"]
mod common;
mod fitted;
mod options;

use std::io::Write;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use common::{Dataset, LossName, Scores, Sheet};
use cpu_time::ProcessTime;
use fitted::Fitted;
use indicatif::{ProgressBar, ProgressStyle};
use options::Options;
use saturating_splines::Progress;
use saturating_splines::gam::{Dialect, Gam, Sql};
use serde_json::json;

fn main() -> ExitCode {
    common::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let threads = options.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    options.loss.check()?;
    if let Some(Ok(model_file)) = options.output.save.as_ref().map(std::fs::canonicalize) {
        ensure!(
            options.file.canonicalize().ok() != Some(model_file),
            "--save would overwrite the data"
        );
    }
    let sheet = Sheet::read(&options.file, options.format, &[&options.columns.target])?;
    let classifies = matches!(options.loss.loss, LossName::Logistic | LossName::Multinomial);
    let data = Dataset::new(&sheet, &options.columns, classifies)?;

    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let fitted = fit(&data, options)?;
    let (wall, cpu) = (wall.elapsed(), cpu.elapsed());

    // Files come first, so that a bad test row does not cost the fit.
    let output = &options.output;
    if let Some(file) = &output.save {
        fitted.save(file)?;
    }
    if let Some(folder) = &output.plot {
        for (name, figure) in fitted.figures() {
            figure.save(folder.join(name))?;
        }
    }
    let sql = if output.sql { Some(fitted.to_sql(&sql_settings(options, &sheet)?)?) } else { None };
    let scores = match options.columns.split {
        Some(_) => fitted.score(&data, &options.loss).context("cannot score the test rows")?,
        None => Scores::new(),
    };

    let mut out = std::io::stdout().lock();
    if output.json {
        writeln!(out, "{}", report(&fitted, scores, sql, [wall, cpu]))?;
    } else if let Some(sql) = sql {
        if !fitted.certificate().status.is_converged() {
            eprintln!("warning: {}", fitted.certificate().status);
        }
        writeln!(out, "{sql}")?;
    } else {
        writeln!(out, "{}", fitted.summary(output.details))?;
        for (name, score) in scores {
            let decimals = (4.0 - score.log10().floor()).clamp(0.0, 12.0) as usize;
            writeln!(out, "Test {} {score:.decimals$}", name.replace('_', " "))?;
        }
    }
    Ok(())
}

fn fit(data: &Dataset, options: &Options) -> Result<Fitted> {
    let (table, target) = (data.features.table(&data.split.train), data.target());
    let wants_path = options.budget.path.is_some();
    let fitted = if options.loss.loss == LossName::Multinomial {
        ensure!(!options.splines.has_interactions(), "--loss multinomial has no --interactions");
        let (gam, _bar) = configure(Gam::multiclass(), options, data.sheet)?;
        if wants_path {
            gam.path(&table, target).map(|path| Fitted::Multiclass(path.last(), Some(path)))
        } else {
            gam.fit(&table, target).map(|model| Fitted::Multiclass(model, None))
        }
    } else {
        let gam =
            options.splines.add_interactions(Gam::with_loss(options.loss.build()?), data.sheet)?;
        let (gam, _bar) = configure(gam, options, data.sheet)?;
        if wants_path {
            gam.path(&table, target).map(|path| Fitted::Scalar(path.last(), Some(path)))
        } else {
            gam.fit(&table, target).map(|model| Fitted::Scalar(model, None))
        }
    };
    let mut fitted = fitted.map_err(|error| data.sheet.locate(error, &data.split.train))?;
    // `predict` looks for the same columns.
    for (role, column) in
        [("offset", &options.columns.offset), ("exposure", &options.columns.exposure)]
    {
        column.iter().for_each(|column| fitted.set_note(role, column));
    }
    Ok(fitted)
}

fn configure<L>(gam: Gam<L>, options: &Options, sheet: &Sheet) -> Result<(Gam<L>, ProgressBar)> {
    with_progress_bar(options.budget.apply(options.splines.apply(gam, sheet)?)?)
}

fn report(
    fitted: &Fitted,
    scores: Scores,
    sql: Option<String>,
    [wall, cpu]: [Duration; 2],
) -> serde_json::Value {
    let certificate = fitted.certificate();
    let mut report = json!({
        "tau": certificate.tau,
        "loss": certificate.loss,
        "gap": certificate.gap,
        "converged": certificate.status.is_converged(),
        "knots": fitted.n_knots(),
        "features": fitted.n_features(),
        "fit_seconds": wall.as_secs_f64(),
        "cpu_seconds": cpu.as_secs_f64(),
    });
    for (name, score) in scores {
        report["test"][name] = json!(score);
    }
    if let Some(sql) = sql {
        report["sql"] = json!(sql);
    }
    report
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
    if let Some(table) = &options.output.sql_table {
        sql = sql.table(table);
    }
    if let Some(offset) = &options.columns.offset {
        sql = sql.offset(&sheet.names()[sheet.find(offset)?]);
    }
    if let Some(exposure) = &options.columns.exposure {
        sql = sql.exposure(&sheet.names()[sheet.find(exposure)?]);
    }
    Ok(sql)
}

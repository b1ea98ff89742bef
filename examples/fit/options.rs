//! The flags, and the estimator that they describe.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use saturating_splines::gam::{self, Gam, Shape, geometric_grid};
use saturating_splines::{Choice, Validation};

use crate::common::{Columns, Format, LossOptions, Sheet};

/// Fits a sparse additive model to a CSV file. Without --tau or --path, it is cross-validated.
#[derive(clap::Parser)]
pub struct Options {
    /// A CSV file with a header
    pub file: PathBuf,
    #[command(flatten)]
    pub loss: LossOptions,
    /// The threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub columns: Columns,
    #[command(flatten)]
    pub splines: Splines,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub format: Format,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Splines")]
pub struct Splines {
    /// 0 for steps, 1 for straight segments, 2 or 3 for curves
    #[arg(long, value_name = "K", default_value_t = 1)]
    degree: usize,
    /// How splines continue past their knots
    #[arg(long, default_value = "flat")]
    tails: Tails,
    /// How knots are priced
    #[arg(long)]
    scaling: Option<Scaling>,
    /// Features whose effect must never fall
    #[arg(long, value_name = "COLS")]
    increasing: Vec<String>,
    /// Features whose effect must never rise
    #[arg(long, value_name = "COLS")]
    decreasing: Vec<String>,
    /// Features whose effect must be convex over their range
    #[arg(long, value_name = "COLS")]
    convex: Vec<String>,
    /// Features whose effect must be concave over their range
    #[arg(long, value_name = "COLS")]
    concave: Vec<String>,
    /// Pairs of features that may interact, or `auto` to search for up to fifty
    #[arg(long, value_name = "auto|A:B,...", value_delimiter = ',')]
    interactions: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tails {
    /// Constant on both sides
    Flat,
    /// Constant, and at one level on both sides
    Level,
    /// Straight lines
    Linear,
    /// Parabolas
    Quadratic,
    /// Constant on the left and free on the right
    Hinge,
    /// Polynomials of the spline's degree: trend filtering
    Free,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scaling {
    /// By the spread of the data near the knot
    Quantile,
    /// By the feature's range, as in the paper
    Range,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct Budget {
    /// Fit at this budget
    #[arg(long, value_name = "T", allow_negative_numbers = true, conflicts_with_all = TUNING)]
    tau: Option<f64>,
    /// Fit N budgets from LO to HI in equal ratios, and report the last
    #[arg(long, value_name = "LO,HI,N", value_parser = parse_path)]
    #[arg(conflicts_with = "tau", conflicts_with_all = TUNING)]
    pub path: Option<(f64, f64, usize)>,
    /// The folds of cross-validation [default: 5]
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// The seed of the folds
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Choose the simplest model within one standard error of the best
    #[arg(long)]
    one_standard_error: bool,
    /// Tune once, without the adaptive refit
    #[arg(long)]
    no_adaptive: bool,
    /// The duality gap at which to stop, relative to the loss [default: 1e-4]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Stop after this long, with the best model so far
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
}

const TUNING: [&str; 4] = ["folds", "seed", "one_standard_error", "no_adaptive"];

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Save the model, for `predict`
    #[arg(long, value_name = "MODEL")]
    pub save: Option<PathBuf>,
    /// Write SVG plots into this folder
    #[arg(long, value_name = "DIR")]
    pub plot: Option<PathBuf>,
    /// Print the model as SQL, and not the summary
    #[arg(long)]
    pub sql: bool,
    /// How the SQL quotes names and levels
    #[arg(long, default_value = "standard", requires = "sql")]
    pub dialect: Dialect,
    /// The table that the SQL reads; naming it makes a missing column an error in every engine
    #[arg(long, value_name = "NAME", requires = "sql")]
    pub sql_table: Option<String>,
    /// Print one JSON object, and not the summary
    #[arg(long)]
    pub json: bool,
    /// Add the effect at every knot and level to the summary
    #[arg(long, conflicts_with_all = ["sql", "json"])]
    pub details: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Dialect {
    Standard,
    Spark,
}

fn parse_path(text: &str) -> Result<(f64, f64, usize)> {
    match text.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [low, high, count] => Ok((low.parse()?, high.parse()?, count.parse()?)),
        _ => bail!("expected two budgets and a count, such as 1,300,50"),
    }
}

impl Splines {
    pub fn apply<L>(&self, gam: Gam<L>, sheet: &Sheet) -> Result<Gam<L>> {
        let mut gam = gam.degree(self.degree).tails(match self.tails {
            Tails::Flat => gam::Tails::Flat,
            Tails::Level => gam::Tails::Level,
            Tails::Linear => gam::Tails::Linear,
            Tails::Quadratic => gam::Tails::Quadratic,
            Tails::Hinge => gam::Tails::Hinge,
            Tails::Free => gam::Tails::Free,
        });
        if let Some(scaling) = self.scaling {
            gam = gam.scaling(match scaling {
                Scaling::Quantile => gam::Scaling::Quantile,
                Scaling::Range => gam::Scaling::Range,
            });
        }
        let lists = [&self.increasing, &self.decreasing, &self.convex, &self.concave];
        let mut listed: BTreeMap<usize, [bool; 4]> = BTreeMap::new();
        for (flag, list) in lists.into_iter().enumerate() {
            for column in sheet.find_all(list)? {
                listed.entry(column).or_default()[flag] = true;
            }
        }
        for (column, flags) in listed {
            let name = &sheet.names()[column];
            let shape = match flags {
                [true, true, _, _] => bail!("`{name}` cannot be both increasing and decreasing"),
                [_, _, true, true] => bail!("`{name}` cannot be both convex and concave"),
                [true, _, true, _] => Shape::IncreasingConvex,
                [true, _, _, true] => Shape::IncreasingConcave,
                [_, true, true, _] => Shape::DecreasingConvex,
                [_, true, _, true] => Shape::DecreasingConcave,
                [true, ..] => Shape::Increasing,
                [_, true, ..] => Shape::Decreasing,
                [_, _, true, _] => Shape::Convex,
                _ => Shape::Concave,
            };
            gam = gam.shape_of(name, shape);
        }
        Ok(gam)
    }

    pub fn has_interactions(&self) -> bool {
        !self.interactions.is_empty()
    }

    pub fn add_interactions(&self, mut gam: Gam, sheet: &Sheet) -> Result<Gam> {
        for pair in &self.interactions {
            if pair == "auto" {
                gam = gam.find_interactions(50);
                continue;
            }
            // A name may have a colon of its own, so each one is tried.
            let name = |name| sheet.find(name).ok().map(|column| &sheet.names()[column]);
            let mut cuts = pair.match_indices(':').map(|(at, _)| (&pair[..at], &pair[at + 1..]));
            let (a, b) = cuts.find_map(|(a, b)| name(a).zip(name(b))).with_context(|| {
                format!(
                    "--interactions: `{pair}` is neither `auto` nor two columns joined by a colon"
                )
            })?;
            gam = gam.interaction(a, b);
        }
        Ok(gam)
    }
}

impl Budget {
    pub fn apply<L>(&self, gam: Gam<L>) -> Result<Gam<L>> {
        let choice = if self.one_standard_error { Choice::OneStandardError } else { Choice::Best };
        let folds = self.folds.map_or_else(Validation::default, Validation::k_fold);
        let mut gam = gam.validation(folds.seed(self.seed).choose(choice));
        if self.no_adaptive {
            gam = gam.adaptive(false);
        }
        if let Some(tau) = self.tau {
            gam = gam.tau(tau);
        }
        if let Some((low, high, count)) = self.path {
            gam = gam.grid(geometric_grid(low, high, count).context("--path")?);
        }
        if let Some(tolerance) = self.tolerance {
            gam = gam.tolerance(tolerance);
        }
        if let Some(seconds) = self.time_limit {
            gam = gam.time_limit(Duration::try_from_secs_f64(seconds).context("--time-limit")?);
        }
        Ok(gam)
    }
}

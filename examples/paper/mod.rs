//! What the four examples from §7 of the paper share.

#![allow(dead_code, unreachable_pub, reason = "each example uses its own part")]

pub mod data;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use data::{Data, Split};
use saturating_splines::gam::{Gam, Model, Path, Scaling, Tails};
use saturating_splines::loss::Loss;
use saturating_splines::plot::{Chart, Figure, Series};
use saturating_splines::prox::Linear;
use saturating_splines::{Validation, gam};

/// Repeats an experiment of "Saturating Splines and Feature Selection", and draws its figures.
#[derive(clap::Parser)]
pub struct Options {
    /// The folder of the paper's data; docs/paper.md says where to get it
    pub folder: PathBuf,
    /// The folder for the figures
    #[arg(long, value_name = "DIR", default_value = "plots")]
    plot: PathBuf,
    /// The number of random splits or hold-outs
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(2..=1000))]
    pub repeats: u32,
}

impl Options {
    pub fn save(&self, name: &str, figure: Figure) -> Result<()> {
        let path = self.plot.join(format!("{name}.svg"));
        figure.save(&path)?;
        println!("Wrote {}", path.display());
        Ok(())
    }
}

/// The error of predictions on the response scale, given the targets.
pub type Metric = fn(&[f64], &[f64]) -> f64;

pub fn mse(predictions: &[f64], y: &[f64]) -> f64 {
    predictions.iter().zip(y).map(|(p, y)| (p - y).powi(2)).sum::<f64>() / y.len() as f64
}

pub fn rmse(predictions: &[f64], y: &[f64]) -> f64 {
    mse(predictions, y).sqrt()
}

/// The mean and the standard deviation, as `mean ± deviation`.
pub fn spread(values: impl Iterator<Item = f64> + Clone, decimals: usize) -> String {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    format!("{mean:.decimals$} ± {:.decimals$}", variance.sqrt())
}

/// Prints a row of a Markdown table.
pub fn print_row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

pub fn print_header(cells: &[&str]) {
    print_row(cells);
    println!("{}|", "|---".repeat(cells.len()));
}

/// One of the paper's methods, and the range of budgets over which it is run.
#[derive(Clone, Copy)]
pub struct Method {
    pub name: &'static str,
    pub tails: Tails,
    pub taus: (f64, f64),
    /// What the paper reports.
    pub in_paper: &'static str,
}

impl Method {
    /// The paper's problem: features scaled by their range, on a fixed grid.
    pub fn estimator(&self, loss: impl Loss + 'static) -> Result<Gam> {
        let grid = gam::geometric_grid(self.taus.0, self.taus.1, 40)?;
        Ok(Gam::new(loss).scaling(Scaling::Range).tails(self.tails).grid(grid))
    }
}

/// A path, and its error on the test rows at each point.
pub struct Scored {
    pub path: Path,
    pub errors: Vec<f64>,
}

impl Scored {
    pub fn new(gam: &Gam, Split { train, test }: &Split, metric: Metric) -> Result<Self> {
        let (path, table) = (gam.path(&train.table(), &train.y)?, test.table());
        let errors = path.models().map(|model| Ok(metric(&model.predict(&table)?, &test.y)));
        Ok(Self { errors: errors.collect::<Result<_>>()?, path })
    }

    /// The lowest error and its model.
    pub fn best(&self) -> (f64, Model) {
        let errors = self.errors.iter().enumerate();
        let point = errors.min_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(point, _)| point);
        (self.errors[point], self.path.model(point))
    }

    /// The error against the budget.
    pub fn line(&self) -> Series {
        let taus = self.path.certificates().iter().map(|point| point.tau);
        Series::line(taus.zip(self.errors.iter().copied()))
    }

    /// The number of features against the budget.
    fn features(&self) -> Series {
        Series::line(self.path.models().map(|m| (m.certificate().tau, m.selected().len() as f64)))
    }
}

/// Prints the paper's score for bone and abalone: the lowest validation error over τ, here with
/// its spread over several splits. Returns the path of the first split.
pub fn print_best_on_validation(method: &Method, gam: &Gam, splits: &[Split]) -> Result<Scored> {
    let paths = splits.iter().map(|split| Scored::new(gam, split, rmse));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    let best: Vec<_> = paths.iter().map(Scored::best).collect();
    let error = spread(best.iter().map(|(error, _)| *error), 3);
    let knots = spread(best.iter().map(|(_, model)| model.n_knots() as f64), 0);
    print_row(&[method.name, &error, &knots, method.in_paper]);
    Ok(paths.swap_remove(0))
}

/// The experiment on spam and ALS: τ is the mean best over random hold-outs of 100 training rows,
/// and the test rows only score the result.
pub struct HoldOut<'a, L> {
    pub name: &'static str,
    pub loss: L,
    pub data: &'a Split,
    pub metric: (&'static str, Metric),
    pub methods: &'a [Method],
}

impl<L: Loss + Copy + 'static> HoldOut<'_, L> {
    pub fn run(&self, options: &Options) -> Result<()> {
        let (Split { train, test }, (metric_name, metric)) = (self.data, self.metric);
        let validation = Validation::hold_out(100, options.repeats as usize);
        let report = |name: &str, predictions: Vec<f64>, features: usize, in_paper: &str| {
            let error = format!("{:.4}", metric(&predictions, &test.y));
            print_row(&[name, &error, &features.to_string(), in_paper]);
        };
        let mut errors =
            Chart::new("Test error").x_label("budget τ").y_label(metric_name).log_x().log_y();
        let mut sizes = Chart::new("Features in use").x_label("budget τ").log_x();
        let mut models = Vec::new();

        print_header(&["Method", &format!("Test {metric_name}"), "Features", "In the paper"]);
        for (color, method) in self.methods.iter().enumerate() {
            let gam = method.estimator(self.loss)?.validation(validation.clone());
            let model = gam.fit(&train.table(), &train.y)?;
            let status = model.certificate().status;
            ensure!(status.is_converged(), "{}: {status}", method.name);
            report(
                method.name,
                model.predict(&test.table())?,
                model.selected().len(),
                method.in_paper,
            );
            let scored = Scored::new(&gam, self.data, metric)?;
            let chosen = Series::vertical(model.certificate().tau).color(color);
            errors = errors.with(scored.line().color(color).label(method.name)).with(chosen);
            sizes = sizes.with(scored.features().color(color).label(method.name));
            models.push(model);
        }
        let lasso = Linear::new(self.loss).fit(&train.table(), &train.y)?;
        let predictions = lasso.predict(&test.table())?;
        let baseline = Series::horizontal(metric(&predictions, &test.y)).muted().label("lasso");
        report("lasso, 5 folds", predictions, lasso.selected().len(), "");
        let model = Gam::new(self.loss).fit(&train.table(), &train.y)?;
        report("this crate's defaults", model.predict(&test.table())?, model.selected().len(), "");

        println!();
        let title = "Along the path; dashed verticals are the budgets chosen on the training rows";
        let figure = Figure::grid([errors.with(baseline), sizes]).title(title);
        options.save(&format!("{}-path", self.name), figure)?;
        options.save(&format!("{}-terms", self.name), strongest_terms(&models[0], 16))
    }
}

pub fn strongest_terms(model: &Model, count: usize) -> Figure {
    let mut terms: Vec<_> = model.terms().iter().collect();
    terms.sort_by(|a, b| b.importance().total_cmp(&a.importance()));
    let title = format!("The {} strongest of {} terms", count.min(terms.len()), terms.len());
    Figure::grid(terms.iter().take(count).map(|term| term.chart())).share_y().title(title)
}

/// One random split per repeat.
pub fn random_splits(data: &Data, n_test: usize, options: &Options) -> Result<Vec<Split>> {
    (0..options.repeats).map(|seed| data.random_split(n_test, seed.into())).collect()
}

//! The paper's univariate example: bone density by age, with and without outliers.
//!
//! ```text
//! cargo run --release --example bone -- FOLDER
//! ```

mod paper;

use anyhow::Result;
use clap::Parser;
use paper::data::{Data, Split};
use paper::{Method, Options, print_best_on_validation};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use saturating_splines::gam::{Model, Tails};
use saturating_splines::loss::{PseudoHuber, Squared};
use saturating_splines::plot::{Chart, Figure, Series};

const CLEAN: Method = Method {
    name: "squared loss",
    tails: Tails::Flat,
    taus: (0.05, 50.0),
    in_paper: "0.036 with 5 knots",
};
const SQUARED: Method = Method { name: "30 outliers, squared loss", in_paper: "0.096", ..CLEAN };
const ROBUST: Method = Method { name: "30 outliers, pseudo-Huber", in_paper: "0.038", ..CLEAN };

fn main() -> Result<()> {
    let options = Options::parse();
    let data = paper::data::bone(&options.folder)?;
    let clean = paper::random_splits(&data, 120, &options)?;
    let mut dirty = paper::random_splits(&data, 120, &options)?;
    (0..).zip(&mut dirty).for_each(|(seed, split)| add_outliers(split, seed));
    // The paper's parameter, 0.0015, is δ².
    let huber = PseudoHuber::new(0.0015_f64.sqrt());

    paper::print_header(&["Fit", "Validation RMSE", "Knots", "In the paper"]);
    let plain = print_best_on_validation(&CLEAN, &CLEAN.estimator(Squared)?, &clean)?;
    let misled = print_best_on_validation(&SQUARED, &SQUARED.estimator(Squared)?, &dirty)?;
    let robust = print_best_on_validation(&ROBUST, &ROBUST.estimator(huber)?, &dirty)?;
    println!("\nData: Bachrach, Hastie, Wang, Narasimhan and Marcus (1999).");

    let mut charts = Vec::new();
    for model in [plain.path.model(6), plain.best().1, plain.path.last()] {
        let title = format!("τ = {:.2}, {} knots", model.certificate().tau, model.n_knots());
        charts.push(scatter(title, &clean[0].train).with(curve(&model)?.color(0)));
    }
    charts.push(error_chart().with(plain.line()));
    options.save("bone", Figure::grid(charts))?;

    let fits = scatter("With 30 outliers".to_owned(), &dirty[0].train)
        .with(curve(&robust.best().1)?.color(0).label("pseudo-Huber"))
        .with(curve(&misled.best().1)?.color(1).label("squared"));
    let errors = error_chart().with(robust.line()).with(misled.line());
    options.save("bone-outliers", Figure::grid([fits, errors]))
}

/// Adds 30 training rows, uniform over the range of ages and over responses from 0 to 1.
fn add_outliers(split: &mut Split, seed: u64) {
    let Data { columns, y, .. } = &mut split.train;
    let youngest = columns[0].iter().copied().fold(f64::INFINITY, f64::min);
    let oldest = columns[0].iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
    for _ in 0..30 {
        columns[0].push(youngest + (oldest - youngest) * random.random::<f64>());
        y.push(random.random());
    }
}

fn scatter(title: String, data: &Data) -> Chart {
    let points = data.columns[0].iter().copied().zip(data.y.iter().copied());
    Chart::new(title)
        .x_label("age")
        .y_label("change in bone density")
        .with(Series::points(points).muted())
}

fn error_chart() -> Chart {
    Chart::new("Validation error").x_label("budget τ").y_label("RMSE").log_x()
}

/// The model from age 8 to 27, a little past the data on both sides.
fn curve(model: &Model) -> Result<Series> {
    let ages: Vec<f64> = (160..=540).map(|step| f64::from(step) / 20.0).collect();
    Ok(Series::line(ages.iter().copied().zip(model.predict(&ages)?)))
}

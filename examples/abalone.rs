//! The paper's first additive example: the age of abalone from eight measurements.
//!
//! ```text
//! cargo run --release --example abalone -- FOLDER
//! ```

mod paper;

use anyhow::Result;
use clap::Parser;
use paper::{Method, Options};
use saturating_splines::gam::Tails;
use saturating_splines::loss::Squared;
use saturating_splines::plot::Chart;

const TAUS: (f64, f64) = (2.0, 3000.0);
const METHODS: [Method; 3] = [
    Method { name: "saturating splines", tails: Tails::Flat, taus: TAUS, in_paper: "2.131" },
    Method { name: "adaptive splines", tails: Tails::Free, taus: TAUS, in_paper: "2.137" },
    Method { name: "hinges only", tails: Tails::Hinge, taus: TAUS, in_paper: "" },
];

fn main() -> Result<()> {
    let options = Options::parse();
    let splits = paper::random_splits(&paper::data::abalone(&options.folder)?, 400, &options)?;

    paper::print_header(&["Method", "Validation RMSE", "Knots", "In the paper"]);
    let mut errors = Chart::new("Validation error").x_label("budget τ").y_label("RMSE").log_x();
    let mut models = Vec::new();
    for method in &METHODS {
        let scored = paper::print_best_on_validation(method, &method.estimator(Squared)?, &splits)?;
        errors = errors.with(scored.line().label(method.name));
        models.push(scored.best().1);
    }
    println!("\nData: the UCI Machine Learning Repository.");

    options.save("abalone-path", errors.into())?;
    options.save("abalone-terms", models[0].plot_terms().title(METHODS[0].name))?;
    options.save("abalone-adaptive-terms", models[1].plot_terms().title(METHODS[1].name))
}

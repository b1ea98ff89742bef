//! Draws degrees, tails and shape constraints side by side on one dose-response curve.
//!
//! ```text
//! cargo run --release --example dose_response
//! ```

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::gam::{Gam, Shape, Tails};
use saturating_splines::loss::Squared;
use saturating_splines::plot::{Chart, Figure, Series};

/// Hill's equation, which rises from 0 to 1 and is half way at dose 3.
fn truth(dose: f64) -> f64 {
    let power = (dose.max(0.0) / 3.0).powi(4);
    power / (1.0 + power)
}

fn main() -> saturating_splines::Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let doses: Vec<f64> = (0..150).map(|_| random.random_range(1.0..7.0)).collect();
    let observe = |&dose: &f64| truth(dose) + 0.08 * random.sample::<f64, _>(StandardNormal);
    let responses: Vec<f64> = doses.iter().map(observe).collect();
    // The doses shown reach past the data, where the tails decide.
    let shown: Vec<f64> = (0..=500).map(|step| f64::from(step) / 50.0).collect();

    let gam = || Gam::new(Squared);
    let variants = [
        ("degree 0", gam().degree(0)),
        ("degree 1 (the default)", gam()),
        ("degree 2", gam().degree(2)),
        ("degree 3", gam().degree(3)),
        ("degree 1, hinges only", gam().tails(Tails::Hinge)),
        ("degree 1, free tails", gam().tails(Tails::Free)),
        ("degree 3, linear tails", gam().degree(3).tails(Tails::Linear)),
        ("degree 3, free tails", gam().degree(3).tails(Tails::Free)),
        ("increasing steps", gam().degree(0).shape(Shape::Increasing)),
        ("increasing", gam().shape(Shape::Increasing)),
        ("increasing and concave", gam().shape(Shape::IncreasingConcave)),
        ("bounded by 0.1 and 0.9", gam().bounds(0.1, 0.9)),
    ];

    println!("{:<24} {:>5} {:>20}", "", "knots", "response at dose 10");
    let mut charts = Vec::new();
    for (name, gam) in variants {
        let model = gam.fit(&doses, &responses)?;
        println!("{name:<24} {:>5} {:>20.3}", model.n_knots(), model.predict_row(&[10.0])?);
        let data = Series::points(doses.iter().copied().zip(responses.iter().copied()));
        let chart = Chart::new(name)
            .x_label("dose")
            .y_range(-0.3, 1.4)
            .with(data.muted())
            .with(Series::line(shown.iter().map(|&dose| (dose, truth(dose)))).color(1).dashed())
            .with(Series::line(shown.iter().copied().zip(model.predict(&shown)?)).color(0));
        charts.push(chart);
    }
    println!("{:<24} {:>5} {:>20.3}", "the truth", "", truth(10.0));

    let title = "Tuned fits (solid) and the true curve (dashed)";
    Figure::grid(charts).title(title).save("plots/dose-response.svg")?;
    println!("\nWrote plots/dose-response.svg");
    Ok(())
}

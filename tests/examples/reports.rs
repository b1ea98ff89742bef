//! Summaries and plots.

use saturating_splines::gam::{Gam, Model, Scaling};
use saturating_splines::loss::{Logistic, Squared};
use saturating_splines::{Table, Target};

use crate::run::svg_texts;

/// y = clamp(dose, 10, 30) + 5·[town is Cork], and a column that is constant.
fn data() -> (Table<'static>, Vec<f64>) {
    let dose: Vec<f64> = (0..120).map(|row| f64::from(row / 3)).collect();
    let town = || ["Ayr", "Bath", "Cork"].into_iter().cycle().take(120);
    let y = dose
        .iter()
        .zip(town())
        .map(|(x, town)| x.clamp(10.0, 30.0) + 5.0 * f64::from(town == "Cork"));
    let y = y.collect();
    (
        Table::new()
            .categorical("town", town())
            .numeric("idle", vec![1.0; 120])
            .numeric("dose", dose),
        y,
    )
}

fn exact_model() -> Model {
    let (table, y) = data();
    // Two bends of slope 1 on a range of 39, and one level of effect 5 at price 2.
    Gam::new(Squared).scaling(Scaling::Range).tau(88.0).tolerance(1e-10).fit(&table, &y).unwrap()
}

fn squeeze(text: String) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_summary_ranks_terms_and_names_what_is_left_out() {
    let lines = squeeze(exact_model().to_string());
    assert!(lines[1].starts_with("Uses 2 of 3 features with 3 knots"), "{lines:?}");
    assert_eq!(lines[6..9], ["dose 8.166 2 10 to 30", "town 2.357 1 Cork +5", "Left out: idle"]);
    assert!(lines.last().unwrap().starts_with("Fit at tau = 88: converged"));
    let details = squeeze(format!("{:#}", exact_model()));
    assert!(
        details.windows(3).any(|lines| lines == ["dose", "10 -9.75", "30 10.25"]),
        "{details:?}"
    );
}

#[test]
fn the_summary_shows_the_tuning_the_positive_class_and_an_early_stop() {
    let (table, y) = data();
    let target = || Target::labels(y.iter().map(|&y| if y > 20.0 { "high" } else { "low" }));
    let tuned = Gam::new(Logistic).fit(&table, target()).unwrap();
    let summary = tuned.to_string();
    for part in [
        "log-odds of `low` against `high`",
        "Tuned on 5 folds",
        "within one error",
        "% below that at tau = 0",
    ] {
        assert!(summary.contains(part), "{summary}");
    }
    assert!(svg_texts(&tuned.plot_tuning().unwrap().to_svg()).contains(&"features".to_owned()));
    let stopped = Gam::new(Logistic).tau(100.0).max_iterations(1).fit(&table, target()).unwrap();
    assert!(stopped.to_string().contains("NOT CONVERGED") && stopped.plot_tuning().is_none());
}

#[test]
fn a_constant_model_prints_and_plots() {
    let model = Gam::new(Squared).tau(0.0).fit(&[1.0, 2.0], &[3.0, 3.0]).unwrap();
    assert!(model.to_string().contains("Intercept 3\nLeft out: x0"), "{model}");
    assert_eq!(svg_texts(&model.plot_terms().to_svg()), ["No terms: the model is a constant"]);
}

#[test]
fn a_path_lists_and_draws_features_as_they_enter() {
    let (table, y) = data();
    let path = Gam::new(Squared).grid([0.0, 1.0, 80.0]).path(&table, &y).unwrap();
    let lines = squeeze(path.to_string());
    assert!(lines[3].ends_with(" dose") && lines[4].ends_with(" town"), "{lines:?}");
    let texts = svg_texts(&path.plot().to_svg());
    assert_eq!(texts[..3], ["Path", "dose", "town"]);
}

#[test]
fn one_extreme_value_does_not_squash_the_plot() {
    let mut x: Vec<f64> = (0..200).map(|i| f64::from(i) / 200.0).collect();
    x.push(1e8);
    let y: Vec<f64> = x.iter().map(|x| x.min(0.5)).collect();
    let texts = svg_texts(&Gam::new(Squared).tau(2.0).fit(&x, &y).unwrap().plot_terms().to_svg());
    assert!(
        texts.contains(&"1.5".to_owned()) && texts.contains(&"data: 0 to 1e8".to_owned()),
        "{texts:?}"
    );
}

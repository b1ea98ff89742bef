//! The examples that take no flags.

use crate::run::{Folder, texts};

/// The number in a column of the table row that starts with `label`.
fn figure(table: &str, label: &str, column: usize) -> f64 {
    let row = table.lines().find(|line| line.starts_with(&format!("| {label} |")));
    let cell = row.unwrap_or_else(|| panic!("{table}")).split('|').nth(column + 1).unwrap();
    cell.split_whitespace().next().unwrap().parse().unwrap()
}

/// What a paper example prints, after checking that it drew `plot`.
fn paper(example: &str, repeats: &str, plot: &str) -> String {
    let data = std::env::var("SATURATING_SPLINES_DATA").expect("the data's folder");
    let data = std::path::absolute(data).unwrap().join("paper");
    let folder = Folder::new();
    let output = folder.output([example, data.to_str().unwrap(), "--repeats", repeats]);
    let (table, _) = texts(output, true);
    assert!(folder.svg_texts(&format!("plots/{plot}.svg")).contains(&"budget τ".to_owned()));
    table
}

#[test]
fn quickstart_finds_exactly_the_real_features() {
    let folder = Folder::new();
    let (summary, _) = folder.run("quickstart");
    assert!(summary.contains("Uses 4 of 30 features"), "{summary}");
    let texts = folder.svg_texts("plots/terms.svg");
    for name in ["fertiliser", "temperature", "rain", "soil"] {
        assert!(texts.iter().any(|text| text == name), "{name}");
    }
}

#[test]
fn dose_response_shows_that_flat_tails_extrapolate_safely() {
    let folder = Folder::new();
    let (table, _) = folder.run("dose_response");
    let row = table.lines().find(|line| line.contains("the default")).unwrap();
    let at_ten: f64 = row.rsplit(' ').next().unwrap().parse().unwrap();
    assert!((at_ten - 1.0).abs() < 0.1, "{table}");
    let texts = folder.svg_texts("plots/dose-response.svg");
    assert_eq!(texts.iter().filter(|text| *text == "dose").count(), 12);
}

#[test]
fn the_paper_examples_say_where_to_get_their_data() {
    assert!(Folder::new().refusal("bone nowhere").contains("docs/paper.md"));
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn pseudo_huber_shrugs_off_the_outliers_in_bone() {
    let table = paper("bone", "20", "bone");
    assert!(figure(&table, "squared loss", 1) < 0.04, "{table}");
    assert!(figure(&table, "30 outliers, pseudo-Huber", 1) < 0.045, "{table}");
    assert!(figure(&table, "30 outliers, squared loss", 1) > 0.07, "{table}");
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn saturating_splines_match_adaptive_ones_on_abalone() {
    let table = paper("abalone", "5", "abalone-path");
    let ours = figure(&table, "saturating splines", 1);
    assert!(ours < 2.25 && ours < 1.01 * figure(&table, "adaptive splines", 1), "{table}");
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn spam_error_is_under_five_percent() {
    let table = paper("spam", "50", "spam-path");
    assert!(figure(&table, "saturating splines", 1) < 0.05, "{table}");
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn adaptive_splines_collapse_on_als() {
    let table = paper("als", "50", "als-path");
    assert!(figure(&table, "saturating splines", 1) <= 0.262, "{table}");
    assert!(figure(&table, "adaptive splines", 1) > 0.4, "{table}");
}

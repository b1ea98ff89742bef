//! `fit` and `predict`, from files to what they print.

use approx::assert_relative_eq;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use saturating_splines::Table;
use saturating_splines::gam::Model;

use crate::run::Folder;

const ROWS: usize = 400;
/// Leaves `x`, `town` and `noise` as features once one of the listed columns is taken out.
const OTHERS: [&str; 6] = ["y", "ill", "claims", "years", "split", "grade"];

/// `y`, `ill`, `claims` and `grade` all follow one signal in `x` and `town`.
fn folder() -> Folder {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut text = "x,town,noise,y,ill,claims,years,split,grade\n".to_owned();
    for row in 0..ROWS {
        let [x, noise, error, chance]: [f64; 4] = random.random();
        let town = ["Ayr", "Bath", "Cork"][row % 3];
        let signal = 4.0 * x.clamp(0.25, 0.75) + f64::from(town == "Cork");
        let (y, years) = (signal + 0.2 * (error - 0.5), 1 + row % 5);
        let ill = if signal + chance > 2.8 { "yes" } else { "no" };
        let claims = (years as f64 * signal.exp()).round();
        let split = if row % 4 == 0 { "test" } else { "train" };
        let grade = ["low", "mid", "high"][((signal + chance - 1.0) * 0.75) as usize];
        text += &format!("{x},{town},{noise},{y},{ill},{claims},{years},{split},{grade}\n");
    }
    let folder = Folder::new();
    folder.write("d.csv", text);
    folder
}

/// `fit` with these flags, ignoring whichever other columns they do not mention.
fn fit(flags: &str) -> String {
    let unused = OTHERS.into_iter().filter(|name| !flags.split(' ').any(|word| word == *name));
    format!("fit d.csv {flags} --ignore {}", unused.collect::<Vec<_>>().join(","))
}

fn number(report: &serde_json::Value, pointer: &str) -> f64 {
    report.pointer(pointer).and_then(|value| value.as_f64()).unwrap_or_else(|| panic!("{report}"))
}

/// The header and the rows that `predict` printed.
fn parse(csv: &str) -> (&str, Vec<Vec<f64>>) {
    let (header, rows) = csv.split_once('\n').unwrap();
    let parse_row = |row: &str| row.split(',').map(|cell| cell.parse().unwrap()).collect();
    (header, rows.lines().map(parse_row).collect())
}

/// A column of `d.csv`.
fn column(folder: &Folder, index: usize) -> Vec<String> {
    let text = std::fs::read_to_string(folder.path("d.csv")).unwrap();
    text.lines().skip(1).map(|line| line.split(',').nth(index).unwrap().to_owned()).collect()
}

#[test]
fn the_report_agrees_with_the_saved_models_predictions() {
    let folder = folder();
    let report = folder.json(&fit("--target y --split split --save m.json"));
    let (out, _) = folder.run("predict m.json d.csv");
    let (header, predictions) = parse(&out);
    assert_eq!((header, predictions.len()), ("prediction", ROWS));
    let mut squares = [0.0; 2];
    for (row, y) in column(&folder, 3).iter().enumerate() {
        squares[usize::from(row % 4 == 0)] +=
            (predictions[row][0] - y.parse::<f64>().unwrap()).powi(2);
    }
    assert_relative_eq!(number(&report, "/loss"), squares[0] / 2.0, max_relative = 1e-9);
    assert_relative_eq!(
        number(&report, "/test/rmse"),
        (squares[1] / 100.0).sqrt(),
        max_relative = 1e-9
    );
    // The noise alone has an RMSE of 0.058.
    assert!(number(&report, "/test/rmse") < 0.07 && report["converged"] == true);
    assert!(number(&report, "/gap") <= 1e-4 * number(&report, "/loss"));
    let model = Model::load(folder.path("m.json")).unwrap();
    assert_eq!(report["knots"], model.n_knots());
    assert_eq!(report["features"], model.selected().len());
    assert_eq!(report["tau"], model.certificate().tau);
    assert!(number(&report, "/fit_seconds") > 0.0);
}

#[test]
fn text_classes_get_the_probability_of_the_positive_one() {
    let folder = folder();
    let flags = "--target ill --loss logistic --tau 30 --split split --save m.json";
    for (extra, positive) in [("", "yes"), (" --positive no", "no")] {
        let report = folder.json(&fit(&format!("{flags}{extra}")));
        let predictions = parse(&folder.run("predict m.json d.csv").0).1;
        let labels = column(&folder, 4);
        let of_truth =
            |(p, label): (&Vec<f64>, &String)| if label == positive { p[0] } else { 1.0 - p[0] };
        let chances: Vec<f64> = predictions.iter().zip(&labels).step_by(4).map(of_truth).collect();
        let log_loss = -chances.iter().map(|chance| chance.ln()).sum::<f64>() / 100.0;
        let errors = chances.iter().filter(|&&chance| chance < 0.5).count();
        assert_relative_eq!(number(&report, "/test/log_loss"), log_loss, max_relative = 1e-9);
        assert_relative_eq!(number(&report, "/test/error_rate"), errors as f64 / 100.0);
        assert!(errors < 20);
    }
}

#[test]
fn a_multiclass_model_prints_one_probability_per_class() {
    let folder = folder();
    let flags = "--target grade --loss multinomial --split split --save m.json --plot out";
    let report = folder.json(&fit(flags));
    let (out, _) = folder.run("predict m.json d.csv");
    let (header, rows) = parse(&out);
    assert_eq!(header, "P(high),P(low),P(mid)");
    let position = |label: &String| ["high", "low", "mid"].iter().position(|c| c == label).unwrap();
    let truths = column(&folder, 8);
    let losses = rows.iter().zip(&truths).step_by(4).map(|(row, label)| -row[position(label)].ln());
    assert_relative_eq!(
        number(&report, "/test/log_loss"),
        losses.sum::<f64>() / 100.0,
        max_relative = 1e-9
    );
    assert!(number(&report, "/test/error_rate") < 0.3);
    assert!(folder.svg_texts("out/terms.svg").contains(&"mid".to_owned()));

    let (out, _) = folder.run("predict m.json d.csv --contributions");
    assert!(parse(&out).0.contains("effect of x on low"));
    let (summary, _) = folder.run(&fit(&format!("{flags} --path 1,30,4 --details")));
    assert!(summary.contains("Intercepts: high") && summary.contains("Cork"), "{summary}");
    assert!(folder.svg_texts("out/path.svg").contains(&"town".to_owned()));
}

#[test]
fn interactions_are_named_or_found() {
    let cells = (0..400).map(|i| (f64::from(i % 20), f64::from(i / 20), f64::from(i * 7 % 11)));
    let rows = cells.map(|(a, b, c)| format!("{a},{b},{c},{}\n", (a + b - 20.0).max(0.0)));
    let folder = Folder::new();
    folder.write("d.csv", format!("a:1,b,c,y\n{}", rows.collect::<String>()));
    let additive = number(&folder.json("fit d.csv --target y"), "/loss");
    for pairs in ["a:1:b", "auto"] {
        let report = folder.json(&format!("fit d.csv --target y --interactions {pairs}"));
        assert!(number(&report, "/loss") < 0.1 * additive, "{pairs}: {report}");
    }
    assert!(folder.refusal("fit d.csv --target y --interactions b:z").contains("`b:z`"));
}

#[test]
fn exposure_is_remembered_and_required() {
    let folder = folder();
    let flags = "--target claims --loss poisson --exposure years --split split --save m.json";
    let report = folder.json(&format!("{} --sql", fit(flags)));
    assert!(number(&report, "/test/deviance") < 0.05);
    assert!(report["sql"].as_str().unwrap().contains("LN(\"years\")"));
    folder.write("new.csv", "years,noise,town,x\n1,0.5,Ayr,0.5\n3,0.5,Ayr,0.5\n");
    let predictions = parse(&folder.run("predict m.json new.csv").0).1;
    assert_relative_eq!(predictions[0][0], 2_f64.exp(), max_relative = 0.03);
    assert_relative_eq!(predictions[1][0], 3.0 * predictions[0][0], max_relative = 1e-12);
    folder.write("new.csv", "noise,town,x\n0.5,Ayr,0.5\n");
    assert!(folder.refusal("predict m.json new.csv").contains("no column `years`"));
}

#[test]
fn weights_and_offsets_reach_the_fit() {
    let folder = Folder::new();
    folder.write("d.csv", "y,w,o\n11,3,10\n25,1,20\n");
    folder.run("fit d.csv --target y --weights w --offset o --tau 0 --save m.json");
    let predictions = parse(&folder.run("predict m.json d.csv").0).1.concat();
    assert_relative_eq!(predictions[..], [12.0, 22.0][..], max_relative = 1e-12);
}

#[test]
fn every_loss_fits() {
    let folder = folder();
    // The signal is additive, so a log link can only come near it. A constant scores 0.9.
    let robust = ["pseudo-huber", "pseudo-huber --delta 0.1"].map(|loss| (loss, 0.08));
    for (loss, limit) in robust.into_iter().chain([("gamma", 0.3), ("tweedie --power 1.2", 0.3)]) {
        let report = folder.json(&fit(&format!("--target y --split split --loss {loss}")));
        assert!(number(&report, "/test/rmse") < limit, "{loss}: {report}");
    }
}

#[test]
fn a_path_ends_at_the_fit_of_its_last_budget() {
    let folder = folder();
    let common = "--target y --scaling range --tolerance 1e-9 --threads 1";
    let path = folder.json(&fit(&format!("{common} --path 0.1,8,12 --plot out")));
    let single = folder.json(&fit(&format!("{common} --tau 8")));
    assert_eq!(path["tau"], 8.0);
    assert_relative_eq!(number(&path, "/loss"), number(&single, "/loss"), max_relative = 1e-8);
    for plot in ["out/path.svg", "out/terms.svg"] {
        assert!(folder.svg_texts(plot).contains(&"town".to_owned()));
    }
}

#[test]
fn shapes_degrees_and_tails_reach_the_model() {
    let folder = folder();
    let along_x = |flags: &str| {
        folder.run(&fit(&format!("--target y --tau 30 --save m.json {flags}")));
        let xs: Vec<f64> = (1..10).map(|i| f64::from(i) / 10.0).chain([5.0, 6.0]).collect();
        let table = Table::new().numeric("x", xs).numeric("noise", vec![0.5; 11]);
        let model = Model::load(folder.path("m.json")).unwrap();
        let values = model.predict(&table.categorical("town", ["Ayr"; 11])).unwrap();
        values.array_windows().map(|[a, b]| b - a).collect::<Vec<_>>()
    };
    assert!(along_x("--decreasing x").iter().all(|&rise| rise <= 1e-12));
    let rises = along_x("--increasing x,noise --concave x");
    assert!(rises[0] > 0.1 && rises[..8].array_windows().all(|&[a, b]| b <= a + 1e-12));
    assert!(along_x("--convex x")[..8].array_windows().all(|&[a, b]| b >= a - 1e-12));
    assert_eq!(along_x("--degree 3")[9], 0.0);
    assert_ne!(along_x("--degree 3 --tails linear")[9], 0.0);
}

#[test]
fn contributions_sum_to_the_prediction_and_unseen_levels_are_reported() {
    let folder = folder();
    folder.run(&fit("--target y --tau 8 --save m.json"));
    folder.write("new.csv", "TOWN;x\nCork;0,7\nDerby;0,7\n");
    let (out, warning) = folder.run("predict m.json new.csv --contributions");
    let (header, rows) = parse(&out);
    assert_eq!(header, "prediction,effect of (intercept),effect of x,effect of town");
    assert!(rows.iter().all(|row| row[0] == row[1..].iter().sum::<f64>()));
    assert!(rows[0][3] > 0.5 && rows[1][3] == 0.0);
    assert!(warning.contains("`town`") && warning.contains("`Derby`"));
    folder.write("new.csv", "town,x\nCork,0.7\n\nCork,\n");
    assert!(folder.refusal("predict m.json new.csv").contains("`x` has no value on line 4"));
}

#[test]
fn a_constant_model_predicts_every_row() {
    let folder = folder();
    folder.run(&fit("--target y --tau 0 --save m.json --plot out"));
    folder.write("new.csv", "other\n1\n2\n3\n");
    assert_eq!(parse(&folder.run("predict m.json new.csv").0).1.len(), 3);
}

#[test]
fn numbers_can_be_declared_categories() {
    let folder = folder();
    folder.run(&fit("--target claims --categorical years --tau 500 --save m.json"));
    let model = Model::load(folder.path("m.json")).unwrap();
    assert!(model.inputs().iter().any(|input| input.name == "years" && input.categorical));
}

#[test]
fn utf16_is_read_and_other_encodings_are_named() {
    let folder = Folder::new();
    let text = "\u{feff}é\ty\r\n0\t1\r\n1\t3\r\n";
    folder.write("d.csv", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(folder.json("fit d.csv --target y --tau 0")["loss"], 1.0);
    folder.write("d.csv", b"\xe9,y\n0,1\n");
    assert!(folder.refusal("fit d.csv --target y").contains("UTF-8"));
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let folder = folder();
    for (flags, cause) in [
        ("--target price", "no column is named `price`"),
        ("--target ill", "--loss logistic"),
        ("--target grade --loss logistic", "found 3"),
        ("--target y --tau -1", "tau"),
        ("--target y --tau 1 --path 1,2,3", "cannot be used with"),
        ("--target y --path 1,2", "two budgets and a count"),
        ("--target y --path 2,1,5", "--path"),
        ("--target y --delta 1", "--loss pseudo-huber"),
        ("--target y --weights y", "both --target and --weights"),
        ("--target y --split town", "`Ayr` on line 2"),
        ("--target y --increasing town", "town"),
        ("--target y --increasing x --decreasing x", "both increasing and decreasing"),
        ("--target y --exposure years", "log link"),
        ("--target y --degree 7", "degree"),
        ("--target y --tau 1 --save d.csv", "overwrite"),
    ] {
        let message = folder.refusal(&fit(flags));
        assert!(message.contains(cause), "{flags}: {message}");
    }
    folder.write("d.csv", "y,split\n1,test\n2,train\n-3,train\n");
    let message = folder.refusal("fit d.csv --target y --split split --loss poisson");
    assert!(message.contains("got -3 on line 4"), "{message}");
}

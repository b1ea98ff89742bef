//! The examples of sparse linear models.

use approx::assert_relative_eq;

use crate::run::Folder;

/// Orthogonal columns of standard deviation 1, 1 and 2, with y = 10 + 3a + 4b + c/4.
const FILE: &str = "a,y,b,c\n1,17.5,1,2\n1,8.5,-1,-2\n-1,10.5,1,-2\n-1,3.5,-1,2\n";

#[test]
fn each_flag_gives_its_closed_form() {
    let folder = Folder::new();
    folder.write("data.csv", FILE);
    let kept = 1.0 - 0.2 * 2_f64.sqrt();
    for (flags, expected) in [
        ("--lambda 1", [2.0, 3.0, 0.0]),
        ("--lambda 0.5 --no-standardize", [2.5, 3.5, 0.125]),
        ("--lambda 1 --l1-ratio 0 --tolerance 1e-12", [1.5, 2.0, 0.125]),
        ("--lambda 1 --groups a,b --tolerance 1e-12", [3.0 * kept, 4.0 * kept, 0.0]),
        ("--lambda 1 --groups a,b b --latent", [3.0 - 1.0, 4.0 - 1.0, 0.0]),
    ] {
        let report = folder.json(&format!("lasso data.csv --target y {flags}"));
        let coefficients: Vec<f64> =
            serde_json::from_value(report["coefficients"].clone()).unwrap();
        assert_relative_eq!(coefficients[..], expected, epsilon = 1e-4);
        assert_relative_eq!(report["intercept"].as_f64().unwrap(), 10.0, epsilon = 1e-9);
        assert!(report["gap"].as_f64().unwrap() < 1e-5 && report["fit_seconds"].is_f64());
    }
}

#[test]
fn the_saved_model_is_the_one_reported() {
    let folder = Folder::new();
    folder.write("data.csv", FILE);
    let report = folder.json("lasso data.csv --target y --lambda 1 --save model.json");
    let model = saturating_splines::prox::Model::load(folder.path("model.json")).unwrap();
    assert_eq!(serde_json::json!(model.coefficients()), report["coefficients"]);
}

#[test]
fn bad_flags_are_refused_by_name() {
    let folder = Folder::new();
    folder.write("data.csv", FILE);
    for (flags, cause) in [
        ("--lambda -1", "lambda"),
        ("--l1-ratio 2", "l1_ratio"),
        ("--save ./data.csv", "overwrite the data"),
        ("--groups a,z", "`z`"),
        ("--groups a,y", "`y` is not a feature"),
    ] {
        assert!(folder.refusal(&format!("lasso data.csv --target y {flags}")).contains(cause));
    }
}

#[test]
fn structured_keeps_whole_groups_and_parents() {
    let folder = Folder::new();
    let (out, _) = folder.run("structured");
    assert!(out.contains(" a1 a2 a3 a4 b1 b2 b3 b4\n") && out.contains(" a b a*b\n"), "{out}");
    assert!(folder.svg_texts("plots/structured.svg").contains(&"restarted FISTA".to_owned()));
}

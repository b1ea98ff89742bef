//! Paths on a grid, and certified ones.

use std::ops::ControlFlow;

use approx::assert_relative_eq;
use saturating_splines::gam::{Gam, geometric_grid};
use saturating_splines::loss::Squared;

use crate::common::{Mixed, assert_close, assert_refused};

#[test]
fn each_point_is_the_fit_at_its_budget_in_any_order() {
    let (data, taus) = (Mixed::new(5000, 1), [30.0, 0.5, 0.0, 30.0, 8.0]);
    let (table, gam) = (data.table(), Gam::new(Squared).tolerance(1e-10));
    let path = gam.clone().grid(taus).path(&table, &data.y).unwrap();
    assert_eq!(path.len(), 5);
    for (tau, model) in taus.into_iter().zip(path.models()) {
        let alone = gam.clone().tau(tau).fit(&table, &data.y).unwrap();
        assert_relative_eq!(
            model.certificate().loss,
            alone.certificate().loss,
            max_relative = 1e-8
        );
        assert_close(&model.predict(&table).unwrap(), &alone.predict(&table).unwrap(), 1e-4);
    }
}

#[test]
fn noise_enters_last() {
    let data = Mixed::new(300, 2);
    let path = Gam::new(Squared).path(&data.table(), &data.y).unwrap();
    let entries = path.entry_order();
    assert_eq!((entries.len(), entries[3].name.as_str()), (4, "noise"));
    for entry in entries {
        assert!(path.model(entry.point).term(&entry.name).is_some());
        assert!(path.model(entry.point - 1).term(&entry.name).is_none());
    }
}

#[test]
fn a_certified_path_is_near_optimal_between_its_points() {
    let (data, epsilon) = (Mixed::new(100, 3), 0.5);
    let gam = Gam::new(Squared).tolerance(1e-10);
    let path = gam.certified_path(&data.table(), &data.y, 60.0, epsilon).unwrap();
    let mut worst = 0.0_f64;
    for tau in geometric_grid(0.01, 60.0, 60).unwrap() {
        let best = gam.clone().tau(tau).fit(&data.table(), &data.y).unwrap();
        worst = worst.max(path.model_at(tau).unwrap().certificate().loss - best.certificate().loss);
    }
    assert!((0.5 * epsilon..=epsilon).contains(&worst), "{worst}");
}

#[test]
fn a_certified_path_that_would_be_too_long_is_refused_before_its_second_point() {
    let data = Mixed::new(30, 4);
    let gam = Gam::new(Squared).progress(|progress| {
        assert_eq!(progress.step, 0);
        ControlFlow::Continue(())
    });
    assert_refused(gam.certified_path(&data.table(), &data.y, 10.0, 1e-7), &["limit"]);
    // The same ε is fine over a short range, which starts from the constant model all the same.
    let path = Gam::new(Squared).certified_path(&data.table(), &data.y, 1e-6, 1e-7).unwrap();
    assert!(path.len() > 1 && path.model(0).terms().is_empty());
}

#[test]
fn bad_grids_are_refused() {
    let (data, gam) = (Mixed::new(30, 4), Gam::new(Squared));
    assert_refused(gam.clone().grid([]).path(&data.table(), &data.y), &["`grid`"]);
    assert_refused(gam.clone().grid([1.0, f64::NAN]).path(&data.table(), &data.y), &["`tau`"]);
    assert_refused(gam.certified_path(&data.table(), &data.y, 1.0, 0.0), &["`epsilon`"]);
    assert_refused(geometric_grid(2.0, 1.0, 5), &["`high`"]);
    assert_refused(geometric_grid(1.0, 2.0, usize::MAX), &["limit"]);
}

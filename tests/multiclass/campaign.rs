//! Random small problems with ties, copies, separation and bad scales.

use rand::RngExt;
use rand::seq::IndexedRandom;
use saturating_splines::Status;
use saturating_splines::gam::Scaling;

use crate::audit::{check_certificate, check_optimum, loss};
use crate::case::{Case, Column, Form, rng};

fn degenerate(seed: u64) -> Case {
    let mut rng = rng(seed);
    let n_classes = *[2, 3, 3, 4, 5, 9].choose(&mut rng).unwrap();
    let n_rows = n_classes + rng.random_range(0..20);
    let mut columns: Vec<Column> = Vec::new();
    for index in 0..rng.random_range(1..6) {
        let top = *[1, 2, 3, 6, 30].choose(&mut rng).unwrap();
        let mut x: Vec<f64> = (0..n_rows).map(|_| f64::from(rng.random_range(0..top))).collect();
        match (rng.random_range(0..10), columns.last()) {
            (0, Some(last)) => x.clone_from(&last.x),
            (1, Some(last)) => x = last.x.iter().map(|x| 7.0 - 3.0 * x).collect(),
            (2, _) => x.iter_mut().for_each(|x| *x *= 1e-20),
            (3, _) => x.iter_mut().for_each(|x| *x += 1.7e12),
            (4, _) => x[0] = 1e4,
            _ => (),
        }
        let form = [Form::Segments, Form::Segments, Form::Steps, Form::Levels];
        let column = Column::new(index, *form.choose(&mut rng).unwrap(), x);
        columns.push(Column { penalty: *[1.0, 1.0, 0.1, 5.0].choose(&mut rng).unwrap(), ..column });
    }
    let is_separable = rng.random_bool(0.3);
    let class = |row: usize| match row {
        _ if row < n_classes => row,
        _ if is_separable => columns[0].x[row] as usize % n_classes,
        _ => rng.random_range(0..n_classes),
    };
    let classes = (0..n_rows).map(class).collect();
    let choices: &[f64] =
        [&[1.0][..], &[1.0, 2.0, 3.0], &[1e-2, 1.0, 30.0], &[1e-90]].choose(&mut rng).unwrap();
    let weights = (0..n_rows).map(|_| *choices.choose(&mut rng).unwrap()).collect();
    Case { columns, classes, weights }
}

#[derive(Debug, Default)]
struct Tally {
    /// Fits that Clarabel solved too.
    confirmed: usize,
    /// Fits that stalled, and said so.
    stalled: usize,
    /// Those of them whose λ was all but zero: the gap is then τ times a gradient too small for
    /// any step's gain to show in the loss.
    stalled_flat: usize,
}

/// Fits one problem at three budgets in any order, and checks every claim.
fn trial(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let (case, mut rng) = (degenerate(seed), rng(!seed));
    let budgets = [0.0, 1e-6, 0.3, 1.0, 2.0, 5.0, 10.0, 30.0, 100.0, 1e3, 1e8];
    let taus = [(); 3].map(|()| *budgets.choose(&mut rng).unwrap());
    let tolerance = *[1e-2, 1e-4, 1e-4, 1e-7].choose(&mut rng).unwrap();
    let scaling = if seed.is_multiple_of(4) { Scaling::Quantile } else { Scaling::Range };
    let gam = case.estimator().scaling(scaling).tolerance(tolerance).grid(taus);
    let path = gam.path(&case.table(), case.target()).map_err(|error| error.to_string())?;
    for model in path.models() {
        let claim = model.certificate();
        let is_true = (loss(&case, &model) - claim.loss).abs() <= 1e-11 * model.null_loss();
        let is_stalled = claim.status == Status::Stalled;
        tally.stalled += usize::from(is_stalled);
        tally.stalled_flat += usize::from(is_stalled && claim.lambda < 1e-7 * model.null_loss());
        if !(is_true && (claim.status.is_converged() || is_stalled)) {
            return Err(format!("{scaling:?} at tolerance {tolerance:e} on {taus:?}: {claim:?}"));
        }
        if scaling == Scaling::Range {
            check_certificate(&case, &model)?;
            if seed % 8 == 1 && (0.1..200.0).contains(&claim.tau) {
                tally.confirmed += usize::from(check_optimum(&case, &model)?);
            }
        }
    }
    Ok(())
}

fn run(seeds: std::ops::Range<u64>) {
    let (n_fits, mut tally) = (3 * seeds.clone().count(), Tally::default());
    let fault = |seed| trial(seed, &mut tally).err().map(|fault| format!("seed {seed}: {fault}"));
    let faults: Vec<String> = seeds.filter_map(fault).collect();
    println!("{n_fits} fits: {tally:?}");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!(tally.confirmed > n_fits / 24 && tally.stalled <= n_fits / 400);
    assert!(tally.stalled - tally.stalled_flat <= n_fits / 10_000);
}

#[test]
fn degenerate_problems_converge_with_true_certificates() {
    run(0..300);
}

#[test]
#[ignore = "takes a minute or two"]
fn so_do_many_more() {
    run(300..20_000);
}

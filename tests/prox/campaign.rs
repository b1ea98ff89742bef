//! Random small problems that are degenerate or badly scaled, each held to Clarabel.

use rand::RngExt;
use rand::seq::IndexedRandom;
use saturating_splines::nalgebra::DMatrix;
use saturating_splines::prox::{Groups, Penalty};

use crate::case::Case;
use crate::data::{Family, Rng, normal, rng};

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    *options.choose(rng).unwrap()
}

fn random_groups(rng: &mut Rng, p: usize) -> Groups {
    let lists: Vec<Vec<usize>> = match rng.random_range(0..3) {
        0 => Vec::from_iter(0..p).chunks(rng.random_range(1..=p)).map(<[_]>::to_vec).collect(),
        1 => {
            let parent = |j| (j > 0).then(|| rng.random_range(0..j));
            return Groups::tree(&Vec::from_iter((0..p).map(parent))).unwrap();
        }
        _ => (0..3).map(|_| (0..p).filter(|_| rng.random()).collect()).collect(),
    };
    let lists: Vec<_> = lists.into_iter().filter(|list| !list.is_empty()).collect();
    let weights: Vec<f64> = lists.iter().map(|_| pick(rng, &[1.0, 1.0, 1.0, 2.5, 0.0])).collect();
    Groups::new(p, lists).unwrap().weights(weights).unwrap()
}

fn random_case(rng: &mut Rng) -> Case {
    let (family, n, p) =
        (pick(rng, &Family::ALL), rng.random_range(2..14), rng.random_range(1..10));
    let whole = rng.random_bool(0.7);
    let draw = |rng: &mut Rng| if whole { normal(rng).round() } else { normal(rng) };
    let mut x = DMatrix::from_fn(n, p, |_, _| draw(rng));
    for j in 1..p {
        let (a, b) = (x.column(rng.random_range(0..j)), x.column(rng.random_range(0..j)));
        let dependent = [a * 1.0, a * -3.0, a + b, a * 0.0];
        if let Some(column) = dependent.get(rng.random_range(0..10)) {
            x.set_column(j, column);
        }
    }
    let noise = pick(rng, &[0.0, 1.0]);
    let mut y: Vec<f64> =
        (0..n).map(|i| family.target(2.0 * x[(i, 0)] + noise * draw(rng))).collect();
    if family == Family::Logistic {
        y[..2].copy_from_slice(&[0.0, 1.0]);
    }
    if rng.random_bool(0.3) {
        x.column_iter_mut().for_each(|mut column| column *= pick(rng, &[1e-4, 1.0, 1e4]));
    }
    let l1_ratio = pick(rng, &[0.0, 0.1, 0.5, 0.99, 1.0]);
    let penalty = match rng.random_range(0..5) {
        0 => Penalty::Lasso,
        1 => Penalty::ElasticNet { l1_ratio },
        2 => Penalty::Group(random_groups(rng, p)),
        3 => Penalty::SparseGroup { groups: random_groups(rng, p), l1_ratio },
        _ => Penalty::LatentGroup(random_groups(rng, p)),
    };
    let mut case = Case { standardize: rng.random_bool(0.7), ..Case::new(family, (x, y), penalty) };
    if matches!(case.penalty, Penalty::Lasso | Penalty::ElasticNet { .. }) && rng.random() {
        case.factors.fill_with(|| pick(rng, &[0.0, 0.1, 1.0, 1.0, 10.0]));
    }
    if rng.random() {
        case.weights[2..].fill_with(|| pick(rng, &[0.0, 0.01, 1.0, 3.0]));
        case.offset.fill_with(|| draw(rng));
    }
    case
}

/// Fits four values of λ for each seed. A fit may fail to converge, rarely, but never lie.
fn run(seeds: std::ops::Range<u64>) {
    let (mut fits, mut unconverged, mut compared) = (0, 0, 0);
    for seed in seeds {
        let mut rng = rng(seed);
        let case = random_case(&mut rng);
        let linear = case.estimator().tolerance(pick(&mut rng, &[1e-6, 1e-9]));
        let top = linear.lambda_max(&case.table(), case.target()).unwrap().max(1e-3);
        let grid = [1.0, 0.5, 0.03, pick(&mut rng, &[1e-4, 0.0])].map(|share| share * top);
        for model in linear.grid(grid).path(&case.table(), case.target()).unwrap().models() {
            let (certificate, objective) = (model.certificate(), case.objective(&model));
            let context = format!("seed {seed}: {objective} {certificate:?}");
            assert!(
                (objective - certificate.objective).abs() <= 1e-6 * (1.0 + objective),
                "{context}"
            );
            fits += 1;
            if certificate.status.is_converged() {
                assert!(certificate.gap <= 1e-6 * objective + 1e-11, "{context}");
            } else {
                eprintln!("{context} {:?} {} {}", case.family, case.penalty, case.standardize);
                unconverged += 1;
            }
            if let Some(minimum) = case.minimum(certificate.lambda) {
                let bound = certificate.objective - certificate.gap;
                assert!(bound <= minimum + 1e-9 * (1.0 + minimum), "{context}, Clarabel {minimum}");
                compared += 1;
            }
        }
    }
    eprintln!("{fits} fits, {unconverged} not converged, {compared} compared with Clarabel");
    assert!(200 * unconverged <= fits && 10 * compared >= 9 * fits);
}

#[test]
fn quick() {
    run(0..400);
}

#[test]
#[ignore = "100,000 fits: run it in release mode"]
fn long() {
    run(400..25_400);
}

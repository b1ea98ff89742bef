//! Seeded random problems of every kind, each solved for budgets that go up and down.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;

use saturating_splines::cgm::Settings;
use saturating_splines::{Error, Status};

use crate::support::audit::{Audited, audit};
use crate::support::case::{Case, Input};
use crate::support::random::{Data, Random};
use crate::support::{Verdict, conic, require};

const DATA: [Data; 4] = [Data::Integer, Data::Noisy, Data::Rescaled, Data::Wild];

#[test]
fn a_slice_of_the_campaign_finds_no_fault() {
    run(0..1000);
}

#[test]
fn rare_problems_that_strain_the_certificate_pass() {
    // Free powers that cancel knots, knots at the ends that cost next to nothing, and close knots.
    for seed in [9312, 17890, 18159, 38903, 42164, 43035, 44147, 45260] {
        trial(seed).unwrap();
    }
}

#[test]
#[ignore = "takes minutes: SATURATING_SPLINES_SEEDS=FROM..TO chooses other seeds"]
fn the_whole_campaign_finds_no_fault() {
    let seeds = std::env::var("SATURATING_SPLINES_SEEDS").unwrap_or_else(|_| "0..25000".into());
    let (from, to) = seeds.split_once("..").expect("the seeds are FROM..TO");
    run(from.parse().unwrap()..to.parse().unwrap());
}

type Tally = BTreeMap<String, usize>;

fn run(seeds: Range<u64>) {
    let (mut tally, mut faults) = (Tally::new(), Vec::new());
    for seed in seeds {
        match catch_unwind(|| trial(seed)).unwrap_or_else(|_| Err("panic".into())) {
            Ok(events) => {
                events.into_iter().for_each(|event| *tally.entry(event).or_default() += 1)
            }
            Err(fault) => faults.push(format!("seed {seed}: {fault}")),
        }
    }
    tally.iter().for_each(|(event, count)| println!("{count:>8}  {event}"));
    let count =
        |word: &str| tally.iter().filter(|e| e.0.contains(word)).map(|e| e.1).sum::<usize>();
    let (n_fits, n_short) = (count("tolerance"), count("Stalled") + count("Limit"));
    println!("{n_fits:>8}  fits, of which {n_short} fell short of their tolerance and said so");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!(50 * n_short <= n_fits, "over 2% of the fits fell short");
    assert!(count("Clarabel agrees") > 5 * count("Clarabel gave up"));
}

/// Returns how each fit ended.
fn trial(seed: u64) -> Verdict<Vec<String>> {
    let (mut random, data) = (Random::new(seed), DATA[seed as usize % DATA.len()]);
    let case = random.mixture(data);
    let tolerance = random.pick(&[1e-4, 1e-4, 1e-10]);
    let settings = Settings { tolerance, ..Settings::default() };
    if data == Data::Wild && matches!(case.solver(settings), Err(Error::Unsupported { .. })) {
        return Ok(vec!["refused: a growing tail and an extreme value".into()]);
    }
    let describe = |fault| format!("{fault} [{data:?} {tolerance:e} {case}]");
    let fits = solve_up_and_down(&case, settings, &mut random).map_err(describe)?;
    let mut events = Vec::new();
    for fit in &fits {
        let status = fit.certificate.status;
        let is_done = status.is_converged() || status == Status::Cancelled;
        if !(is_done || may_fall_short(&case, data, fit, tolerance)) {
            return Err(describe(format!("{status:?}: {:?}", fit.certificate)));
        }
        let data = if data == Data::Wild { "wild" } else { "sane" };
        events.push(format!(
            "{data} data, {:?} terms, tolerance {tolerance:e}: {status:?}",
            terms(&case)
        ));
    }
    if data <= Data::Integer && random.chance(0.25) {
        let fit = random.pick(&fits);
        let is_solved = conic::compare(&case, &fit, tolerance).map_err(describe)?;
        events.push(format!("Clarabel {}", if is_solved { "agrees" } else { "gave up" }));
    }
    Ok(events)
}

/// The limits of double precision. A fit there need not converge, but it is audited like any other.
fn may_fall_short(case: &Case, data: Data, fit: &Audited, tolerance: f64) -> bool {
    let scale = case.solver(Settings::default()).map_or(0.0, |solver| solver.tau_scale());
    // The gap holds τ times the rounding error of λ.
    let is_noisy = data == Data::Rescaled || fit.certificate.tau > 1e3 * scale;
    let misses_last_digits = tolerance < 1e-4 && fit.is_within(1e-4);
    data == Data::Wild
        || terms(case) == Terms::Growing
        || (misses_last_digits && (is_noisy || terms(case) == Terms::Smooth))
}

/// The hardest kind of term in a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Terms {
    /// Levels, steps and saturating splines.
    Plain,
    /// Degree 2 or 3 with flat tails.
    Smooth,
    /// Tails that grow. Their knots are nearly dependent, and free powers may have no optimum.
    Growing,
}

fn terms(case: &Case) -> Terms {
    let kind = |input: &Input| match (input.is_flat(), input.degree()) {
        (false, _) => Terms::Growing,
        (true, 0 | 1) => Terms::Plain,
        (true, _) => Terms::Smooth,
    };
    case.inputs.iter().map(kind).max().unwrap_or(Terms::Plain)
}

/// Five warm fits, of which some are cut short, and a cold one.
fn solve_up_and_down(
    case: &Case,
    settings: Settings,
    random: &mut Random,
) -> Verdict<Vec<Audited>> {
    let failed = |error| format!("error: {error}");
    let mut solver = case.solver(settings).map_err(failed)?;
    // Round budgets make exact ties on integer data.
    let scale = solver.tau_scale().log2().round().exp2();
    let factors = [0.0, 0.03125, 0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 16.0, 128.0, 1e4];
    let mut taus = random.vector(5, |random| scale * random.pick(&factors));
    taus.push(random.pick(&taus));
    let mut fits: Vec<Audited> = Vec::new();
    for (index, &tau) in taus.iter().enumerate() {
        if index == 5 {
            solver = case.solver(settings).map_err(failed)?;
        }
        let rounds = if random.chance(0.1) { random.below(3) } else { usize::MAX };
        let certificate = solver
            .solve_watched(tau, &mut |now| (now.iterations >= rounds).then_some(Status::Cancelled))
            .map_err(failed)?;
        fits.push(audit(case, &solver, certificate, settings.tolerance)?);
    }
    for fit in &fits {
        // Any model within a smaller budget is within this one too.
        for rival in fits.iter().filter(|rival| rival.certificate.tau <= fit.certificate.tau) {
            let holds = fit.lower_bound(settings.tolerance) <= rival.certificate.loss + rival.noise;
            require!(holds, "beaten: {:?} by {:?}", fit.certificate, rival.certificate);
        }
    }
    Ok(fits)
}

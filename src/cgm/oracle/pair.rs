//! The best vertex when it has at most two atoms, both on data values.
//!
//! It maximises a ratio, gain over price. Dinkelbach's method finds that by maximising
//! gain − λ·price, which is one pass, for a rising sequence of λ.

use std::ops::Range;

use super::Atoms;
use crate::cgm::Basis;
use crate::cgm::data::Knot;

/// How far above a feature's λ its bound may be, if it is not promising.
const LOOSE: f64 = 1.1;

/// The places where an atom is tried: all of a column's codes, or some with both ends among them.
/// In this module and its callers a *code* is an index into them.
#[derive(Clone, Copy)]
pub(super) struct Sites<'a> {
    pub basis: Basis,
    pub values: &'a [f64],
    pub prices: &'a [f64],
}

impl Sites<'_> {
    pub(super) fn knot(&self, code: usize, sign: f64) -> Knot {
        Knot { position: self.values[code], cut: code, sign, price: self.prices[code] }
    }
}

/// The codes at which an atom may have the given sign.
pub(super) fn allowed_sites(basis: Basis, sign: f64, n_codes: usize) -> [Range<usize>; 2] {
    let (all, none) = ([0..n_codes, 0..0], [0..0, 0..0]);
    match (basis.shape.direction(), basis.shape.bend()) {
        (Some(direction), None) if basis.degree == 0 && direction != sign => none,
        // Against the bend, only the knots that start or stop the function remain.
        (direction, Some(bend)) if bend != sign => [
            0..usize::from(direction != Some(bend)),
            n_codes - usize::from(direction != Some(-bend))..n_codes,
        ],
        _ => all,
    }
}

/// The one of some `codes` with the largest `score(g, price, value)`, up to rounding, and that score.
#[inline(always)]
pub(super) fn peak(
    sites: Sites,
    g: &[f64],
    codes: Range<usize>,
    score: impl Fn(f64, f64, f64) -> f64,
) -> (usize, f64) {
    // A bare maximum vectorises, so a code's place in its block takes the score's lowest bits.
    const BLOCK: usize = 256;
    const PLACE: u64 = BLOCK as u64 - 1;
    const LANES: usize = 8;
    let key = |score: f64, place: usize| {
        let finite = if score < f64::MAX { score } else { f64::MAX };
        f64::from_bits(finite.to_bits() & !PLACE | place as u64)
    };
    let larger = |held: f64, new: f64| if new > held { new } else { held };
    let (mut best, mut best_key) = (codes.start, f64::NEG_INFINITY);
    for start in codes.clone().step_by(BLOCK) {
        let block = start..codes.end.min(start + BLOCK);
        let [(gs, g_rest), (prices, price_rest), (values, value_rest)] = [
            g[block.clone()].as_chunks::<LANES>(),
            sites.prices[block.clone()].as_chunks(),
            sites.values[block].as_chunks(),
        ];
        let mut keys = [f64::NEG_INFINITY; LANES];
        let mut places: [usize; LANES] = std::array::from_fn(|lane| lane);
        for ((g, prices), values) in gs.iter().zip(prices).zip(values) {
            for lane in 0..LANES {
                let score = score(g[lane], prices[lane], values[lane]);
                keys[lane] = larger(keys[lane], key(score, places[lane]));
                places[lane] += LANES;
            }
        }
        let rest = g_rest.iter().zip(price_rest).zip(value_rest).zip(gs.len() * LANES..);
        let rest = rest.map(|(((&g, &price), &value), place)| key(score(g, price, value), place));
        let [a, b, c, d, e, f, g, h] = std::hint::black_box(keys);
        let key = larger(larger(larger(a, e), larger(c, g)), larger(larger(b, f), larger(d, h)));
        let key = rest.fold(key, larger);
        if key > best_key {
            (best, best_key) = (start + (key.to_bits() & PLACE) as usize, key);
        }
    }
    (best, score(g[best], sites.prices[best], sites.values[best]))
}

/// The largest of `sign` times `values`.
#[inline(always)]
pub(super) fn largest(values: &[f64], sign: f64) -> f64 {
    let sites = Sites { basis: Basis::default(), values, prices: values };
    peak(sites, values, 0..values.len(), |value, _, _| sign * value).1
}

/// The allowed code at which an atom of this sign gains most over its cost at `lambda`.
#[inline(always)]
fn best_code(sites: Sites, g: &[f64], sign: f64, lambda: f64) -> Option<(usize, f64)> {
    let mut best: Option<(usize, f64)> = None;
    for codes in allowed_sites(sites.basis, sign, g.len()) {
        if !codes.is_empty() {
            let found = peak(sites, g, codes, |g, price, _| -sign * g - lambda * price);
            best = best.filter(|best| best.1 >= found.1).or(Some(found));
        }
    }
    best
}

/// The feature's λ and the vertex that attains it, starting from a `guess` at λ. The result may
/// be only an upper bound if that is `enough`.
#[inline(always)]
pub(super) fn best_vertex(sites: Sites, g: &[f64], guess: f64, enough: f64) -> (f64, Atoms) {
    let is_pair = sites.basis.order() == 1;
    let best = maximize_ratio(
        sites,
        g,
        [guess, enough],
        #[inline(always)]
        |lambda| match (best_code(sites, g, 1.0, lambda), best_code(sites, g, -1.0, lambda)) {
            (Some(up), Some(down)) if is_pair => {
                Atoms::from([sites.knot(up.0, 1.0), sites.knot(down.0, -1.0)])
            }
            (Some(up), down) if down.is_none_or(|down| up.1 >= down.1) => {
                Atoms::from([sites.knot(up.0, 1.0)])
            }
            (_, down) => Atoms::from([sites.knot(down.map_or(0, |down| down.0), -1.0)]),
        },
    );
    match (sites.basis.slope_sign(), best.1.first()) {
        (Some(direction), Some(first)) if first.sign != direction && best.0 > enough => {
            maximize_ratio(sites, g, [guess, enough], |lambda| {
                best_ramp(sites, g, 0..g.len(), lambda, [false; 2]).1
            })
        }
        (Some(direction), Some(first)) if first.sign != direction => (best.0, Atoms::default()),
        _ => best,
    }
}

#[inline(always)]
fn maximize_ratio(
    sites: Sites,
    g: &[f64],
    [guess, enough]: [f64; 2],
    best_at: impl Fn(f64) -> Atoms,
) -> (f64, Atoms) {
    let (mut best, mut lambda) = ((0.0, Atoms::default()), guess);
    loop {
        // A little higher, or the rounding error of a dear knot at a tie would hide cheap ones.
        let atoms = best_at(lambda * (1.0 + 32.0 * f64::EPSILON));
        let gain: f64 = atoms.iter().map(|knot| -knot.sign * g[knot.cut]).sum();
        let ratio = gain / atoms.iter().map(|knot| sites.prices[knot.cut]).sum::<f64>();
        if ratio > best.0 {
            best = (ratio, atoms);
        }
        // A pass that finds nothing above its λ proves that bound.
        if best.0 == lambda || (best.0 < lambda && lambda <= enough) {
            return (lambda, best.1);
        }
        // Far below `enough`, one pass at a slightly higher λ gives a bound that is good enough.
        lambda = if LOOSE * best.0 <= enough { LOOSE * best.0 } else { best.0 };
    }
}

/// The ramp in the feature's direction, within two or more `codes`, that gains most over its cost
/// at `lambda`, and that excess. An end that `is_held` has a knot of the opposite sign, so a ramp
/// from there refunds its price.
pub(super) fn best_ramp(
    sites: Sites,
    g: &[f64],
    codes: Range<usize>,
    lambda: f64,
    is_held: [bool; 2],
) -> (f64, Atoms) {
    let direction = sites.basis.slope_sign().unwrap_or(1.0);
    let (first, last) = (codes.start, codes.end - 1);
    let cost = |code: usize, is_refund: bool| {
        (if is_refund { -lambda } else { lambda }) * sites.prices[code]
    };
    let mut start = (first, direction * g[first] + cost(first, is_held[0]));
    let mut best = (f64::NEG_INFINITY, first, last);
    for (code, &g) in (first + 1..).zip(&g[first + 1..=last]) {
        let (height, cost) = (direction * g, cost(code, code == last && is_held[1]));
        if height - cost - start.1 > best.0 {
            best = (height - cost - start.1, start.0, code);
        }
        if height + cost < start.1 {
            start = (code, height + cost);
        }
    }
    (best.0, Atoms::from([sites.knot(best.1, direction), sites.knot(best.2, -direction)]))
}

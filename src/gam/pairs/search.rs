//! Finding the pairs of features whose joint pattern an additive fit has left in its residuals.
//!
//! Each pair costs one pass that fills a two-way histogram. Its score is the χ² of the
//! histogram's cells beyond that of its margins, in standard deviations of pure noise.

use super::may_interact;
use crate::gam::design::{Data, Design};
use crate::gam::fit::{Slopes, standardised};
use crate::gam::profile::spread_out;
use crate::parallel;
use crate::target::{Observations, gather};

/// Bins per feature. Neighbours are also merged, since smooth patterns stand out in fewer cells.
const BINS: usize = 32;
/// The most that pairs times rows may come to. Rows are sampled, and then features, to fit.
const MAX_WORK: usize = 300_000_000;
const FEWEST_ROWS: usize = 2_000;
const MOST_ROWS: usize = 50_000;
/// What a score must exceed that of noise by.
const MARGIN: f64 = 1.0;
/// The share of a chosen pair's pattern that is taken out. Its cells are more flexible than its
/// splines will be, so taking all would hide pairs that the fit needs.
const PACE: f64 = 0.5;
/// The pairs that are scored again after each one is chosen.
const SHORTLIST: usize = 200;

/// The weighted derivative and curvature of the loss, summed over some rows.
type Sums = [f64; 2];

/// Up to `count` pairs, strongest first, that are not among the named ones.
///
/// `ranked` lists the columns that the additive fit uses, by falling budget. They take
/// precedence when there are too many columns to try every pair.
pub(in crate::gam) fn search(
    design: &Design,
    rows: &Observations,
    slopes: &Slopes,
    ranked: &[usize],
    count: usize,
) -> Vec<[usize; 2]> {
    let mut listed = vec![false; design.columns.len()];
    let mut columns: Vec<usize> = ranked.iter().copied().chain(0..listed.len()).collect();
    columns.retain(|&column| {
        !std::mem::replace(&mut listed[column], true)
            && may_interact(design.table, &design.columns, column)
    });
    if columns.len() < 2 {
        return Vec::new();
    }
    let n_pairs = columns.len() * (columns.len() - 1) / 2;
    let picked = spread_out(rows.len(), (MAX_WORK / n_pairs).clamp(FEWEST_ROWS, MOST_ROWS));
    let leaders = (2 * MAX_WORK / (picked.len() * columns.len())).clamp(1, columns.len());
    let sample = rows.subset(&picked);
    let mut residuals = Residuals {
        bins: parallel::map(&columns, |&column| bin(design.raw(column, &sample))),
        slopes: Slopes::new(gather(&slopes.rows, Some(&picked)), &sample),
    };

    let in_table = |pair: [usize; 2]| {
        let [a, b] = pair.map(|at| columns[at]);
        [a.min(b), a.max(b)]
    };
    let with_later = |first: usize| {
        let pairs = (first + 1..columns.len()).map(|second| [first, second]);
        pairs.map(|pair| (residuals.score(pair), pair)).collect::<Vec<_>>()
    };
    let mut scored: Vec<_> = parallel::map(0..leaders, with_later).into_iter().flatten().collect();
    // Noise's score at each rank, as in Benjamini and Hochberg's rule: where many pairs interact,
    // the next one needs less proof.
    let n_scored = scored.len() as f64;
    let threshold = |rank: usize| (2.0 * (n_scored / rank as f64).ln()).sqrt() + MARGIN;
    scored.retain(|&(_, pair)| !design.pairs.contains(&in_table(pair)));
    let mut found = Vec::new();
    while found.len() < count {
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.truncate(SHORTLIST.max(count));
        if !scored.first().is_some_and(|best| best.0 > threshold(found.len() + 1)) {
            break;
        }
        let (_, best) = scored.remove(0);
        found.push(in_table(best));
        // Otherwise every feature that is correlated with these two would echo their pattern.
        residuals.remove(best, &sample);
        scored.iter_mut().for_each(|(score, pair)| *score = residuals.score(*pair));
    }
    found
}

/// What is left to explain on the sampled rows, and each candidate column's bins for them.
struct Residuals {
    bins: Vec<Vec<u8>>,
    slopes: Slopes,
}

impl Residuals {
    fn cells(&self, [a, b]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
        // The remainder only spares the bounds checks.
        self.bins[a]
            .iter()
            .zip(&self.bins[b])
            .map(|(&a, &b)| (a as usize % BINS, b as usize % BINS))
    }

    fn histogram(&self, pair: [usize; 2]) -> Histogram {
        let mut sums = [[[0.0; 2]; BINS]; BINS];
        self.cells(pair).zip(&self.slopes.rows).for_each(|((a, b), row)| add(&mut sums[a][b], row));
        sums
    }

    fn score(&self, pair: [usize; 2]) -> f64 {
        clearest(self.histogram(pair), self.slopes.dispersion).score
    }

    /// Takes a Newton step on each cell of the pair's pattern. It leaves the part that noise
    /// explains, or the next pairs would look weaker than noise.
    fn remove(&mut self, pair: [usize; 2], sample: &Observations) {
        let mut sums = self.histogram(pair);
        let Pattern { side, signal, .. } = clearest(sums, self.slopes.dispersion);
        sides().take_while(|&finer| finer > side).for_each(|finer| halve(&mut sums, finer));
        let step = |((a, b), &[g, h]): ((usize, usize), &Sums)| {
            let [cell_g, cell_h] = sums[a * side / BINS][b * side / BINS];
            [if cell_h > 0.0 { g - PACE * signal * h * cell_g / cell_h } else { g }, h]
        };
        self.slopes =
            Slopes::new(self.cells(pair).zip(&self.slopes.rows).map(step).collect(), sample);
    }
}

/// Quantile bins of numbers, with missing ones in the lowest. The commonest levels get a bin
/// each, and the others share the last.
fn bin(data: Data) -> Vec<u8> {
    match data {
        Data::Numbers(values) => {
            let mut sorted: Vec<f64> = values.iter().copied().filter(|x| !x.is_nan()).collect();
            sorted.sort_unstable_by(f64::total_cmp);
            let edges: Vec<f64> = (1..BINS)
                .filter_map(|bin| sorted.get(bin * sorted.len() / BINS).copied())
                .collect();
            values.iter().map(|x| edges.partition_point(|edge| edge < x) as u8).collect()
        }
        Data::Codes(codes) => {
            let mut counts = vec![0_u32; codes.iter().max().map_or(0, |&last| last as usize + 1)];
            codes.iter().for_each(|&code| counts[code as usize] += 1);
            let mut common: Vec<usize> = (0..counts.len()).collect();
            common.sort_by_key(|&code| std::cmp::Reverse(counts[code]));
            let mut bins = vec![BINS as u8 - 1; counts.len()];
            common.iter().take(BINS).zip(0..).for_each(|(&code, bin)| bins[code] = bin);
            codes.iter().map(|&code| bins[code as usize]).collect()
        }
    }
}

type Histogram = [[Sums; BINS]; BINS];

#[inline(always)]
fn add(sum: &mut Sums, slopes: &Sums) {
    *sum = [sum[0] + slopes[0], sum[1] + slopes[1]];
}

/// What a histogram shows beyond its margins.
struct Pattern {
    /// The standardised χ².
    score: f64,
    /// The bins per feature.
    side: usize,
    /// The share of the χ² that is not noise.
    signal: f64,
}

fn sides() -> impl Iterator<Item = usize> {
    (1..=BINS.ilog2()).rev().map(|power| 1 << power)
}

/// The best pattern of the histogram and its coarser versions.
fn clearest(mut cells: Histogram, dispersion: f64) -> Pattern {
    let mut best = Pattern { score: f64::NEG_INFINITY, side: BINS, signal: 0.0 };
    for side in sides() {
        let found = pattern(&cells, side, dispersion);
        if found.score > best.score {
            best = found;
        }
        halve(&mut cells, side);
    }
    best
}

/// Merges neighbouring bins, of which each feature has `side`.
fn halve(cells: &mut Histogram, side: usize) {
    for (a, b) in (0..side / 2).flat_map(|a| (0..side / 2).map(move |b| (a, b))) {
        let mut merged = cells[2 * a][2 * b];
        for (da, db) in [(0, 1), (1, 0), (1, 1)] {
            add(&mut merged, &cells[2 * a + da][2 * b + db]);
        }
        cells[a][b] = merged;
    }
}

fn pattern(cells: &Histogram, side: usize, dispersion: f64) -> Pattern {
    // Twice what a Newton step on a group of rows would gain, and its one degree of freedom.
    let gain = |&[g, h]: &Sums| if h > 0.0 { [g * g / h, 1.0] } else { [0.0; 2] };
    let (mut margins, mut joint, mut additive) = ([[[0.0; 2]; BINS]; 2], [0.0, 1.0], [0.0; 2]);
    for (a, row) in cells[..side].iter().enumerate() {
        for (b, cell) in row[..side].iter().enumerate() {
            add(&mut joint, &gain(cell));
            add(&mut margins[0][a], cell);
            add(&mut margins[1][b], cell);
        }
    }
    margins.iter().flat_map(|margin| &margin[..side]).for_each(|m| add(&mut additive, &gain(m)));
    let (chi_squared, freedom) = ((joint[0] - additive[0]) / dispersion, joint[1] - additive[1]);
    Pattern { score: standardised(chi_squared, freedom), side, signal: 1.0 - freedom / chi_squared }
}

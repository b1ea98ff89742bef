//! Finding the pairs of features whose joint pattern an additive fit has left in its residuals.
//!
//! Each pair costs one pass that fills a two-way histogram. Its score is the χ² of the
//! histogram's cells beyond that of its margins, in standard deviations of pure noise.

use super::may_interact;
use crate::gam::design::{Data, Design};
use crate::gam::profile::spread_out;
use crate::parallel;
use crate::target::Observations;

/// Bins per feature. Neighbours are also merged, since smooth patterns stand out in fewer cells.
const BINS: usize = 16;
/// The most that pairs times rows may come to. Rows are sampled, and then features, to fit.
const MAX_WORK: usize = 300_000_000;
const FEWEST_ROWS: usize = 2_000;
const MOST_ROWS: usize = 50_000;
/// What a score must exceed the largest to be expected from noise by.
const MARGIN: f64 = 1.0;

/// One row's weighted derivative of the loss, and its weighted curvature.
type Slopes = [f64; 2];

/// Up to `count` pairs, strongest first, that are not among the named ones.
///
/// `ranked` lists the columns that the additive fit uses, by falling budget. They take
/// precedence when there are too many columns to try every pair.
pub(in crate::gam) fn search(
    design: &Design,
    rows: &Observations,
    slopes: &[Slopes],
    ranked: &[usize],
    count: usize,
) -> Vec<[usize; 2]> {
    let mut listed = vec![false; design.columns.len()];
    let mut columns: Vec<usize> = ranked.iter().copied().chain(0..listed.len()).collect();
    columns.retain(|&column| {
        !std::mem::replace(&mut listed[column], true)
            && may_interact(design.table, &design.columns, column)
    });
    let n_pairs = columns.len() * columns.len().saturating_sub(1) / 2;
    let picked = spread_out(rows.len(), (MAX_WORK / n_pairs.max(1)).clamp(FEWEST_ROWS, MOST_ROWS));
    let leaders =
        (2 * MAX_WORK / (picked.len() * columns.len().max(1))).clamp(1, columns.len().max(1));

    let sample = rows.subset(&picked);
    let slopes: Vec<Slopes> = picked.iter().map(|&row| slopes[row as usize]).collect();
    let bins = parallel::map(&columns, |&column| bin(design.raw(column, &sample)));
    let [squares, curvature] =
        slopes.iter().fold([0.0; 2], |sum, [g, h]| [sum[0] + g * g, sum[1] + h]);
    let dispersion = squares / curvature;

    let score_row = |first: usize| {
        let score = |second: usize| {
            let (a, b) = (columns[first], columns[second]);
            (
                score(&histogram(&bins[first], &bins[second], &slopes), dispersion),
                [a.min(b), a.max(b)],
            )
        };
        (first + 1..columns.len()).map(score).collect::<Vec<_>>()
    };
    let mut scored: Vec<_> = parallel::map(0..leaders, score_row).into_iter().flatten().collect();
    let threshold = (2.0 * (scored.len() as f64).ln()).sqrt() + MARGIN;
    scored.retain(|(score, pair)| *score > threshold && !design.pairs.contains(pair));
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, pair)| pair).collect()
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

type Histogram = [[Slopes; BINS]; BINS];

fn histogram(first: &[u8], second: &[u8], slopes: &[Slopes]) -> Histogram {
    let mut cells = [[[0.0; 2]; BINS]; BINS];
    for ((&a, &b), slopes) in first.iter().zip(second).zip(slopes) {
        add(&mut cells[a as usize % BINS][b as usize % BINS], slopes);
    }
    cells
}

#[inline(always)]
fn add(sum: &mut Slopes, slopes: &Slopes) {
    *sum = [sum[0] + slopes[0], sum[1] + slopes[1]];
}

/// The best standardised χ² over the histogram and its coarser versions.
fn score(cells: &Histogram, dispersion: f64) -> f64 {
    let (mut cells, mut side, mut best) = (*cells, BINS, f64::NEG_INFINITY);
    while side >= 2 {
        best = best.max(standardised_excess(&cells, side, dispersion));
        side /= 2;
        for (a, b) in (0..side).flat_map(|a| (0..side).map(move |b| (a, b))) {
            let mut merged = cells[2 * a][2 * b];
            for (da, db) in [(0, 1), (1, 0), (1, 1)] {
                add(&mut merged, &cells[2 * a + da][2 * b + db]);
            }
            cells[a][b] = merged;
        }
    }
    best
}

fn standardised_excess(cells: &Histogram, side: usize, dispersion: f64) -> f64 {
    // Twice what a Newton step on a group of rows would gain, and its one degree of freedom.
    let gain = |&[g, h]: &Slopes| if h > 0.0 { [g * g / h, 1.0] } else { [0.0; 2] };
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
    if freedom < 1.0 {
        return f64::NEG_INFINITY;
    }
    // Fisher's approximation, which unlike Wilson and Hilferty's keeps large values apart.
    (2.0 * chi_squared.max(0.0)).sqrt() - (2.0 * freedom - 1.0).sqrt()
}

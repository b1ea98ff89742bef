//! The gradient with respect to an atom's weight, at every data value, by running sums.

use crate::cgm::Tails;
use crate::cgm::data::{Data, Family};
use crate::measure::MAX_DEGREE;

/// From this many rows per code on, summing each code's rows beats a running sum over all.
const MANY_TIES: usize = 48;

/// g(t) = Σ r_i·(x_i − t)₊^k / k!, up to a polynomial that the constraints make irrelevant.
#[derive(Debug, Default)]
pub(in crate::cgm) struct Profile {
    /// Entry l is g for degree l at each code. Entry 0 is the sum over the rows from that code
    /// on, and has one more value, which is 0.
    by_degree: [Vec<f64>; MAX_DEGREE + 1],
    running: Vec<f64>,
    degree: usize,
    n_codes: usize,
}

impl Profile {
    /// The residuals must sum to zero: those at the anchor are never read.
    #[inline(always)]
    pub(in crate::cgm) fn scan(&mut self, data: &Data, residuals: &[f64]) {
        self.resize(data, data.n_codes());
        self.sum_tails(data, residuals);
        self.integrate(data, data.values(), &[], data.anchor);
    }

    /// The same on fewer sites, up to degree 1, from the sums of r and of r·(x − the site's value)
    /// over the rows from each site up to the next.
    #[inline(always)]
    pub(super) fn scan_sums(
        &mut self,
        data: &Data,
        values: &[f64],
        sums: &[[f64; 2]],
        anchor: usize,
    ) {
        self.resize(data, values.len());
        let (tails, n_sites) = (&mut self.by_degree[0], values.len());
        (tails[0], tails[n_sites]) = (0.0, 0.0);
        sum_forward(&sums[..anchor], |[sum, _]| -sum, &mut tails[1..=anchor]);
        sum_backward(&sums[anchor + 1..], |[sum, _]| sum, &mut tails[anchor + 1..n_sites]);
        self.integrate(data, values, sums, anchor);
    }

    #[inline(always)]
    fn resize(&mut self, data: &Data, n_codes: usize) {
        (self.degree, self.n_codes) = (data.basis().degree, n_codes);
        self.by_degree[..=self.degree].iter_mut().for_each(|buffer| grow(buffer, n_codes + 1));
    }

    /// Turns the tail sums into g.
    #[inline(always)]
    fn integrate(&mut self, data: &Data, values: &[f64], sums: &[[f64; 2]], anchor: usize) {
        let (basis, n_codes) = (data.basis(), values.len());
        if data.family == Family::Levels {
            let tails = &mut self.by_degree[0];
            (0..n_codes).for_each(|code| tails[code] -= tails[code + 1]);
        }
        for degree in 1..=basis.degree {
            self.write_increments(values, degree);
            let g = &mut self.by_degree[degree][..n_codes];
            g.iter_mut().zip(sums).for_each(|(increment, [_, inside])| *increment += inside);
            if degree <= basis.free_powers() {
                accumulate_inward(g, anchor);
            } else {
                // From the middle, since a sum that starts at an extreme value drowns the rest.
                let zero = if basis.tails == Tails::Hinge { n_codes - 1 } else { n_codes / 2 };
                accumulate_outward(g, zero);
            }
        }
    }

    pub(in crate::cgm) fn g(&self) -> &[f64] {
        &self.by_degree[self.degree][..self.n_codes]
    }

    /// The sum of the residuals from each code on.
    pub(super) fn tails(&self) -> &[f64] {
        &self.by_degree[0][..self.n_codes]
    }

    /// −g′ at each code, from degree 2 on.
    pub(super) fn fall(&self) -> &[f64] {
        &self.by_degree[self.degree - 1][..self.n_codes]
    }

    /// Sums from both ends toward the anchor, so that a short tail has a small error.
    #[inline(always)]
    fn sum_tails(&mut self, data: &Data, residuals: &[f64]) {
        let (column, n_codes, anchor) = (&data.ranking, self.n_codes, data.anchor);
        let (first, end, n_rows) =
            (column.start(anchor), column.start(anchor + 1), column.n_rows());
        let has_ties = n_codes < n_rows;
        let tails = &mut self.by_degree[0];
        if n_rows >= MANY_TIES * n_codes {
            let total = |code: usize| sum_at(column.rows(code..code + 1), residuals);
            (tails[0], tails[n_codes]) = (0.0, 0.0);
            (0..anchor).for_each(|code| tails[code + 1] = tails[code] - total(code));
            (anchor + 1..n_codes)
                .rev()
                .for_each(|code| tails[code] = tails[code + 1] + total(code));
            return;
        }
        let running = if has_ties { &mut self.running } else { &mut *tails };
        grow(running, n_rows + 1);
        (running[0], running[n_rows]) = (0.0, 0.0);
        let residual = |row: u32| residuals[row as usize];
        sum_forward(&column.order[..first], |row| -residual(row), &mut running[1..=first]);
        sum_backward(&column.order[end..], residual, &mut running[end..n_rows]);
        if has_ties {
            for (tail, &start) in tails.iter_mut().zip(&column.starts) {
                *tail = self.running[start as usize];
            }
        }
    }

    /// Writes g(t_i) − g(t_i+1) for one degree, from the Taylor series of the lower ones.
    #[inline(always)]
    fn write_increments(&mut self, values: &[f64], degree: usize) {
        let (lower, own) = self.by_degree.split_at_mut(degree);
        let increments = &mut own[0][..values.len() - 1];
        let gaps = || values[1..].iter().zip(values).map(|(upper, lower)| upper - lower);
        let share = 1.0 / degree as f64;
        for ((increment, gap), tail) in increments.iter_mut().zip(gaps()).zip(&lower[0][1..]) {
            *increment = tail * gap * share;
        }
        for (used, g) in lower.iter().enumerate().skip(1) {
            let share = 1.0 / (degree - used) as f64;
            for ((increment, gap), g) in increments.iter_mut().zip(gaps()).zip(&g[1..]) {
                *increment = (*increment + g) * gap * share;
            }
        }
    }
}

fn grow(buffer: &mut Vec<f64>, length: usize) {
    if buffer.len() < length {
        buffer.resize(length, 0.0);
    }
}

#[inline(always)]
fn sum_at(rows: &[u32], values: &[f64]) -> f64 {
    let (groups, rest) = rows.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for group in groups {
        (0..4).for_each(|lane| sums[lane] += values[group[lane] as usize]);
    }
    let rest: f64 = rest.iter().map(|&row| values[row as usize]).sum();
    rest + ((sums[0] + sums[1]) + (sums[2] + sums[3]))
}

/// Running sums within a group of four, which need not wait for the sum so far.
#[inline(always)]
fn partial_sums([a, b, c, d]: [f64; 4], sum: &mut f64) -> [f64; 4] {
    let sums = [*sum + a, *sum + (a + b), *sum + (a + b + c), *sum + ((a + b) + (c + d))];
    *sum = sums[3];
    sums
}

#[inline(always)]
fn sum_forward<T: Copy>(rows: &[T], value: impl Fn(T) -> f64, sums: &mut [f64]) {
    let ((groups, rest), (sum_groups, sum_rest)) = (rows.as_chunks(), sums.as_chunks_mut());
    let mut sum = 0.0;
    for (&[a, b, c, d], sums) in groups.iter().zip(sum_groups) {
        *sums = partial_sums([value(a), value(b), value(c), value(d)], &mut sum);
    }
    for (&row, entry) in rest.iter().zip(sum_rest) {
        sum += value(row);
        *entry = sum;
    }
}

#[inline(always)]
fn sum_backward<T: Copy>(rows: &[T], value: impl Fn(T) -> f64, sums: &mut [f64]) {
    let ((rest, groups), (sum_rest, sum_groups)) = (rows.as_rchunks(), sums.as_rchunks_mut());
    let mut sum = 0.0;
    for (&[a, b, c, d], sums) in groups.iter().zip(sum_groups).rev() {
        let [d, c, b, a] = partial_sums([value(d), value(c), value(b), value(a)], &mut sum);
        *sums = [a, b, c, d];
    }
    for (&row, entry) in rest.iter().zip(sum_rest).rev() {
        sum += value(row);
        *entry = sum;
    }
}

/// Turns increments into the function that is zero at the code `zero`.
#[inline(always)]
fn accumulate_outward(g: &mut [f64], zero: usize) {
    let (left, right) = g.split_at_mut(zero);
    let (mut below, mut above) = (0.0, 0.0);
    let (mut left, mut right) = (left.iter_mut().rev(), right.iter_mut());
    let mut go_left = |entry: &mut f64| {
        below += *entry;
        *entry = below;
    };
    let mut go_right = |entry: &mut f64| above -= std::mem::replace(entry, above);
    // Side by side, the two sums hide each other's latency.
    let n_both = left.len().min(right.len());
    for (left, right) in left.by_ref().take(n_both).zip(right.by_ref()) {
        go_left(left);
        go_right(right);
    }
    left.for_each(go_left);
    right.for_each(go_right);
}

/// Turns increments into the function that is zero at both ends. Its halves meet at the anchor
/// when the free powers are optimal.
#[inline(always)]
fn accumulate_inward(g: &mut [f64], anchor: usize) {
    let (left, right) = g.split_at_mut(anchor);
    accumulate_outward(left, 0);
    accumulate_outward(right, right.len() - 1);
}

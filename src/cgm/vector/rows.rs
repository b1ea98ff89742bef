//! One number per row and class, laid out so that a row is loaded as whole vectors.

/// The numbers in a cache line.
const LINE: usize = 8;

/// A matrix by rows, each padded with zeros to 4 numbers or to a multiple of 8.
#[derive(Debug)]
pub(super) struct Rows {
    buffer: Vec<f64>,
    /// Where the first cache line starts. Rows are read at random, and must not straddle two.
    start: usize,
    n_classes: usize,
    width: usize,
}

impl Rows {
    pub(super) fn zeros(n_rows: usize, n_classes: usize) -> Self {
        let width = if n_classes <= 4 { 4 } else { n_classes.next_multiple_of(LINE) };
        let mut buffer = vec![0.0; n_rows * width + LINE];
        let start = buffer.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE);
        buffer.truncate(start + n_rows * width);
        Self { buffer, start, n_classes, width }
    }

    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// Every row with its padding.
    #[inline(always)]
    pub(super) fn flat(&self) -> &[f64] {
        &self.buffer[self.start..]
    }

    #[inline(always)]
    pub(super) fn flat_mut(&mut self) -> &mut [f64] {
        &mut self.buffer[self.start..]
    }

    /// Each row without its padding.
    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.flat().chunks_exact(self.width).map(|row| &row[..self.n_classes])
    }
}

/// The inner product of two vectors of classes, which are too short for `simd::dot` to pay.
#[inline(always)]
pub(super) fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Scales a vector to length 1, unless it is zero, and returns its former length.
pub(super) fn normalize(vector: &mut [f64]) -> f64 {
    let length = inner(vector, vector).sqrt();
    if length > 0.0 {
        vector.iter_mut().for_each(|entry| *entry /= length);
    }
    length
}

/// Makes a vector sum to zero.
#[inline(always)]
pub(super) fn center(vector: &mut [f64]) {
    let mean = vector.iter().sum::<f64>() / vector.len() as f64;
    vector.iter_mut().for_each(|entry| *entry -= mean);
}

//! The other types that can stand for a table.

use std::borrow::Cow;

use nalgebra::{Dim, Dyn, Matrix, RawStorage, U1};

use super::{Numbers, Table};

/// Anything that can be viewed as a [`Table`]: a table, a nalgebra matrix or view with one row
/// per sample, or a slice, array or `Vec` that holds a single feature.
///
/// For other matrix types, see [`Table::from_row_major`] and [`Table::from_column_major`].
pub trait AsTable {
    /// The view. It copies no numbers, unless a matrix view skips rows.
    fn as_table(&self) -> Cow<'_, Table<'_>>;
}

impl AsTable for Table<'_> {
    fn as_table(&self) -> Cow<'_, Table<'_>> {
        Cow::Borrowed(self)
    }
}

impl AsTable for [f64] {
    fn as_table(&self) -> Cow<'_, Table<'_>> {
        Cow::Owned(Table::from_strided(self, (self.len(), 1), (1, 0)))
    }
}

impl<const N: usize> AsTable for [f64; N] {
    fn as_table(&self) -> Cow<'_, Table<'_>> {
        self.as_slice().as_table()
    }
}

impl AsTable for Vec<f64> {
    fn as_table(&self) -> Cow<'_, Table<'_>> {
        self.as_slice().as_table()
    }
}

impl<T: AsTable + ?Sized> AsTable for &T {
    fn as_table(&self) -> Cow<'_, Table<'_>> {
        T::as_table(self)
    }
}

impl<R: Dim, C: Dim, S: RawStorage<f64, R, C, RStride: RowStride>> AsTable
    for Matrix<f64, R, C, S>
{
    fn as_table(&self) -> Cow<'_, Table<'_>> {
        let column = |index| Numbers::new(S::RStride::column(self, index), false);
        Cow::Owned(Table::from_unnamed(self.nrows(), (0..self.ncols()).map(column)))
    }
}

/// nalgebra lends a column as a slice only when its type says that the rows are adjacent.
pub trait RowStride: Dim {
    fn column<R: Dim, C: Dim, S: RawStorage<f64, R, C, RStride = Self>>(
        matrix: &Matrix<f64, R, C, S>,
        index: usize,
    ) -> Cow<'_, [f64]> {
        matrix.column(index).iter().copied().collect()
    }
}

impl RowStride for Dyn {}

impl RowStride for U1 {
    fn column<R: Dim, C: Dim, S: RawStorage<f64, R, C, RStride = Self>>(
        matrix: &Matrix<f64, R, C, S>,
        index: usize,
    ) -> Cow<'_, [f64]> {
        matrix.column(index).data.into_slice().into()
    }
}

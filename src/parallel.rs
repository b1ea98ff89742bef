//! Work spread over rayon's current pool, or done in order without the `parallel` feature.
//!
//! Results come back in the order of the items, so they do not depend on the threads.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

use crate::Result;

/// The threads that work is spread over.
pub(crate) fn threads() -> usize {
    #[cfg(feature = "parallel")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "parallel"))]
    1
}

/// Applies `work` to each item. A single item or thread stays on the caller's thread.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    #[cfg(feature = "parallel")]
    if items.len() > 1 && threads() > 1 {
        return items.into_par_iter().map(work).collect();
    }
    items.into_iter().map(work).collect()
}

/// As [`map`], returning the error of the earliest item that fails.
pub(crate) fn try_map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    map(items, work).into_iter().collect()
}

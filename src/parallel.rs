//! Work spread over rayon's current pool, or done in order without the `parallel` feature.
//!
//! Results come back in the order of the items, so they do not depend on the threads.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

#[cfg(feature = "parallel")]
use rayon::prelude::*;

use crate::Result;

/// Applies `work` to each item. A single item or thread stays on the caller's thread.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    #[cfg(feature = "parallel")]
    if items.len() > 1 && rayon::current_num_threads() > 1 {
        // Items are few and large, so a batch of them would leave other threads waiting.
        return items.into_par_iter().with_max_len(1).map(work).collect();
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

/// Runs both, side by side if there is a thread to spare.
pub(crate) fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    #[cfg(feature = "parallel")]
    if rayon::current_num_threads() > 1 {
        return rayon::join(a, b);
    }
    (a(), b())
}

/// Takes every runner through steps 0, 1, …, and hands each step's results to `review`, until
/// that breaks or `n_steps` are done.
///
/// So that no thread waits for the slowest runner, the others may be one step ahead of the
/// review. The flag that `advance` gets is raised when its result is no longer wanted.
pub(crate) fn lockstep<T: Send, R: Send>(
    mut runners: Vec<T>,
    n_steps: usize,
    advance: impl Fn(&mut T, usize, &AtomicBool) -> Result<R> + Sync,
    mut review: impl FnMut(Vec<R>) -> ControlFlow<()> + Send,
) -> Result<()> {
    let ended = AtomicBool::new(false);
    #[cfg(feature = "parallel")]
    if runners.len() > 1 && rayon::current_num_threads() > 1 {
        let board = std::sync::Mutex::new(race::Board::new(runners.len(), review));
        let race = race::Race { n_steps, advance, ended, board };
        return race.run(runners);
    }
    for step in 0..n_steps {
        let results = runners.iter_mut().map(|runner| advance(runner, step, &ended));
        if review(results.collect::<Result<_>>()?).is_break() {
            break;
        }
    }
    Ok(())
}

#[cfg(feature = "parallel")]
mod race {
    use std::collections::VecDeque;
    use std::ops::ControlFlow;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Mutex, PoisonError};

    use crate::Result;

    pub(super) struct Race<T, R, A, V> {
        pub(super) n_steps: usize,
        pub(super) advance: A,
        pub(super) ended: AtomicBool,
        pub(super) board: Mutex<Board<T, R, V>>,
    }

    pub(super) struct Board<T, R, V> {
        review: V,
        reviewed: usize,
        /// Each runner's results that await the review.
        results: Vec<VecDeque<Result<R>>>,
        /// The runners that are too far ahead to go on.
        waiting: Vec<Task<T>>,
        outcome: Result<()>,
    }

    struct Task<T> {
        runner: T,
        index: usize,
        step: usize,
    }

    impl<T, R, V> Board<T, R, V> {
        pub(super) fn new(n_runners: usize, review: V) -> Self {
            let results = (0..n_runners).map(|_| VecDeque::new()).collect();
            Self { review, reviewed: 0, results, waiting: Vec::new(), outcome: Ok(()) }
        }
    }

    impl<T: Send, R: Send, A, V> Race<T, R, A, V>
    where
        A: Fn(&mut T, usize, &AtomicBool) -> Result<R> + Sync,
        V: FnMut(Vec<R>) -> ControlFlow<()> + Send,
    {
        pub(super) fn run(self, runners: Vec<T>) -> Result<()> {
            rayon::scope_fifo(|scope| {
                for (index, runner) in runners.into_iter().enumerate() {
                    self.spawn(scope, Task { runner, index, step: 0 });
                }
            });
            self.board.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
        }

        /// No task ever blocks on another, so this is safe beside the runners' own use of rayon.
        fn spawn<'s>(&'s self, scope: &rayon::ScopeFifo<'s>, mut task: Task<T>) {
            scope.spawn_fifo(move |scope| {
                if task.step >= self.n_steps || self.ended.load(Ordering::Relaxed) {
                    return;
                }
                let result = (self.advance)(&mut task.runner, task.step, &self.ended);
                let board = &mut *self.board.lock().unwrap_or_else(PoisonError::into_inner);
                board.results[task.index].push_back(result);
                if !self.ended.load(Ordering::Relaxed)
                    && board.results.iter().all(|r| !r.is_empty())
                {
                    let step: Result<_> =
                        board.results.iter_mut().filter_map(VecDeque::pop_front).collect();
                    let verdict = step.map(&mut board.review);
                    let go_on = matches!(verdict, Ok(ControlFlow::Continue(())));
                    self.ended.store(!go_on, Ordering::Relaxed);
                    board.outcome = verdict.map(drop);
                    board.reviewed += 1;
                }
                board.waiting.push(Task { step: task.step + 1, ..task });
                board.waiting.sort_by_key(|task| task.step);
                let ready = board.waiting.partition_point(|task| task.step <= board.reviewed + 1);
                board.waiting.drain(..ready).for_each(|task| self.spawn(scope, task));
            });
        }
    }
}

#[cfg(all(test, feature = "parallel"))]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_race_is_reviewed_in_order_and_ignores_what_ran_ahead() {
        for (n_threads, failing_step) in [(1, 9), (2, 9), (7, 9), (1, 8), (7, 8)] {
            let advance = |runner: &mut usize, step: usize, _: &AtomicBool| {
                *runner += 10;
                if step == failing_step { Err(Error::NoRows) } else { Ok(*runner) }
            };
            let mut seen = Vec::new();
            let review = |results: Vec<usize>| {
                seen.push(results);
                if seen.len() == 9 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap();
            let outcome = pool.install(|| lockstep(vec![0, 1, 2], 100, advance, review));
            assert_eq!(outcome.is_ok(), failing_step == 9);
            let step = |step: usize| vec![10 * step, 10 * step + 1, 10 * step + 2];
            assert_eq!(seen, (1..=failing_step).map(step).collect::<Vec<_>>());
        }
    }
}

//! The design matrix, which is never formed.
//!
//! A term's knots cut its column into *pieces*, on each of which every function of the term is a
//! polynomial. So all that the solver needs from the rows is a few moments per piece, for the
//! gradient, and per pair of pieces, for the Hessian. A [`Source`] measures them.

mod binned;
mod exact;
mod lookup;
mod moments;
mod pieces;
mod rows;
mod seat;
mod tables;
mod tabulated;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use binned::Binned;
use exact::Exact;
use moments::Moments;
use pieces::Pieces;
pub(super) use seat::Residuals;

use super::Feature;
use super::data::Data;

/// Coefficients or moments of 1, u, u² and u³, for the distance u from a piece's origin.
pub(super) type Powers = [f64; 4];

/// A run of consecutive codes of one column.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub codes: Range<usize>,
    /// Where the piece's moments are kept.
    pub slot: usize,
    pub origin: f64,
}

/// The pieces of one term.
#[derive(Debug)]
pub(super) struct Layout {
    /// The feature's place in the problem.
    pub index: usize,
    pub data: Arc<Data>,
    pub spans: Vec<Span>,
}

/// What the corrective step asks of the rows.
pub(super) trait Design: Debug + Send + Sync {
    fn n_slots(&self) -> usize;

    /// Cuts a term's pieces, of which there may be none yet, at every one of `cuts` (ascending).
    fn refine(&mut self, layout: &mut Layout, cuts: &[usize], residuals: &[f64]);

    /// Joins the pieces that none of `cuts` keeps apart.
    fn coarsen(&mut self, layout: &mut Layout, cuts: &[usize], residuals: &[f64]);

    /// Forgets a term.
    fn remove(&mut self, layout: &Layout);

    /// Sets the function that [`predict`](Self::predict) adds: one polynomial per slot.
    fn load(&mut self, layouts: &[&Layout], polynomials: &[Powers]);

    /// Adds the function to the rows from `start` on.
    fn predict(&self, start: usize, eta: &mut [f64]);

    fn measure_gradient(&mut self, layouts: &[&Layout], residuals: &[f64]);

    /// The moments of the residuals, by slot.
    fn gradient(&self) -> &[Powers];

    /// A term's histogram of the `measured` residuals, if the gradient came from one.
    fn residuals<'a>(&'a self, feature: usize, measured: &'a [f64]) -> Option<Residuals<'a>>;

    /// Moves the gradient along a step, as the Hessian predicts. Unless there are histograms, which
    /// move too, no piece may be cut before the gradient is measured again.
    fn advance(&mut self, layouts: &[&Layout], step: Step, measured: &[f64]);

    /// Whether [`advance`](Self::advance) is exact for a quadratic loss, and cheaper than measuring.
    fn advances_cheaply(&self) -> bool;

    /// The curvature of each row in the Hessian. After a change, call
    /// [`measure_hessian`](Self::measure_hessian).
    fn curvature_mut(&mut self) -> &mut [f64];

    fn curvature(&self) -> &[f64];

    fn measure_hessian(&mut self, layouts: &[&Layout], residuals: &[f64]);

    /// Writes the moments of curvature × (`constant` + `polynomials`), by slot.
    fn multiply(
        &mut self,
        constant: f64,
        polynomials: &[Powers],
        moments: &mut [Powers],
    ) -> Product;

    /// How many terms it has room for, if its Hessian is only an estimate.
    fn estimates_up_to(&self) -> Option<usize>;
}

/// A change of η: a constant, and one polynomial per slot.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub constant: f64,
    pub polynomials: &'a [Powers],
}

/// What [`Design::multiply`] finds besides the moments.
pub(super) struct Product {
    /// The sum over all rows.
    pub total: f64,
    /// The function's squared norm if its parts did not cancel, which scales the rounding errors.
    pub magnitude: f64,
}

/// Measures the first `W` moments of pieces. Each method leaves [`Moments`] up to date.
trait Source<const W: usize>: Debug + Send + Sync {
    /// Takes in a piece of a new term.
    fn attach(&mut self, term: Owner, span: &Span, into: &mut Moments<W>);

    /// Takes `part` out of `whole`, whose codes have shrunk already.
    fn split(&mut self, term: Owner, whole: &mut Span, part: &Span, into: &mut Moments<W>);

    /// Takes `part` into `whole`, whose codes have grown already.
    fn join(&mut self, term: Owner, whole: &mut Span, part: &Span, into: &mut Moments<W>);

    fn remove(&mut self, layout: &Layout);

    fn load(&mut self, layouts: &[&Layout], polynomials: &[Powers]);

    fn predict(&self, start: usize, eta: &mut [f64]);

    fn measure_gradient(&mut self, layouts: &[&Layout], residuals: &[f64], into: &mut Moments<W>);

    fn measure_hessian(&mut self, layouts: &[&Layout], residuals: &[f64], into: &mut Moments<W>);

    /// Writes the moments of curvature × `polynomials`.
    fn multiply(&mut self, polynomials: &[Powers], from: &mut Moments<W>, moments: &mut [Powers]) {
        from.multiply(polynomials, moments);
    }

    /// Given each row's residual and curvature.
    fn residuals<'a>(&'a self, _feature: usize, _rows: [&'a [f64]; 2]) -> Option<Residuals<'a>> {
        None
    }

    fn advance(
        &mut self,
        layouts: &[&Layout],
        step: Step,
        residuals: &[f64],
        into: &mut Moments<W>,
    );

    fn advances_cheaply(&self, _n_slots: usize) -> bool {
        false
    }

    fn estimates_up_to(&self) -> Option<usize> {
        None
    }
}

/// The term that a piece belongs to, and the residuals to measure on it.
#[derive(Clone, Copy)]
struct Owner<'a> {
    index: usize,
    data: &'a Arc<Data>,
    residuals: &'a [f64],
}

impl Layout {
    fn owner<'a>(&'a self, residuals: &'a [f64]) -> Owner<'a> {
        Owner { index: self.index, data: &self.data, residuals }
    }
}

/// The fastest design for these features, whose Hessian may be an estimate.
pub(super) fn fastest(features: &[Feature], n_rows: usize) -> Box<dyn Design> {
    if binned::pays(features, n_rows) {
        return Box::new(Pieces::new(Binned::new(features.len(), n_rows), n_rows));
    }
    exact(features, n_rows)
}

pub(super) fn exact(features: &[Feature], n_rows: usize) -> Box<dyn Design> {
    let source = Exact::new(n_rows, features.len());
    // Straight pieces should not pay for the moments of cubic ones.
    match features.iter().map(|feature| feature.data.basis().degree).max() {
        Some(2..) => Box::new(Pieces::<_, 4>::new(source, n_rows)),
        _ => Box::new(Pieces::<_, 2>::new(source, n_rows)),
    }
}

/// The middle value, which unlike the midpoint is never dragged off by an extreme one.
fn middle(data: &Data, codes: &Range<usize>) -> f64 {
    data.value(codes.start + codes.len() / 2)
}

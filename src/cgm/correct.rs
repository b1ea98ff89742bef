//! The corrective step on its own, for callers who choose the knots.

use std::sync::Arc;

use super::survey::{Candidate, Manner};
use super::{Solver, Vertex};
use crate::error::check_non_negative;
use crate::{Error, Result};

/// Far more Newton steps than a fixed set of knots needs.
const MAX_STEPS: usize = 200;

impl Solver {
    /// Adds the knots of `vertices`, minimises the loss over the intercept and all weights within
    /// the budget `tau`, and returns it. Knots whose weight reaches zero leave, and no others are
    /// looked for. Alternating this with [`Feature::best_vertex`](super::Feature::best_vertex) is
    /// the paper's algorithm:
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use saturating_splines::cgm::{Basis, Column, Feature, Problem, Scaling, Settings, Solver};
    /// # use saturating_splines::loss::Logistic;
    /// let column = Column::new(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])?;
    /// let feature = Feature::spline(column, Basis::default(), Scaling::Range, None)?;
    /// let y = vec![0.0, 0.0, 1.0, 1.0, 1.0, 0.0];
    /// let problem = Problem::new(Arc::new(Logistic), y, vec![feature.clone()]);
    /// let mut solver = Solver::new(problem, Settings::default())?;
    /// let mut loss = solver.null_loss();
    /// for _ in 0..10 {
    ///     let vertex = feature.best_vertex(solver.residuals())?;
    ///     loss = solver.correct(20.0, &[vertex])?;
    /// }
    /// let optimum = solver.solve(20.0)?;
    /// assert!(optimum.iterations == 0 && (loss - optimum.loss).abs() < 1e-9);
    /// # Ok::<(), saturating_splines::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless `tau` is finite and non-negative, [`Error::TooLarge`]
    /// past the knot limit, and [`Error::Unsupported`] for a problem with bounds or a vertex of a
    /// feature that is not in it.
    pub fn correct(&mut self, tau: f64, vertices: &[Vertex]) -> Result<f64> {
        check_non_negative("tau", tau)?;
        let unsupported = |what: &str| Error::Unsupported { what: what.to_owned() };
        if self.newton.problem.bounds.is_some() {
            return Err(unsupported("a corrective step on its own under bounds"));
        }
        let candidate = |vertex: &Vertex| {
            let mut features = self.newton.problem.features.iter();
            let feature = features.position(|own| Arc::ptr_eq(&own.data, &vertex.feature.data));
            let feature = feature.ok_or_else(|| unsupported("a vertex of another problem"))?;
            Ok(Candidate { feature, atoms: vertex.knots, violation: vertex.lambda })
        };
        let wanted = vertices.iter().filter(|vertex| !vertex.knots.is_empty());
        let candidates = wanted.map(candidate).collect::<Result<Vec<_>>>()?;
        let quota = self.quota(tau, Manner::Careful);
        let added: usize = candidates.iter().map(|candidate| candidate.atoms.len()).sum();
        let (found, limit) = (self.newton.active.n_knots() + added, quota.max_knots);
        if found > limit {
            return Err(Error::TooLarge { what: "the number of knots".into(), found, limit });
        }
        if self.newton.active.spent() > tau {
            self.newton.shrink_to(tau);
        }
        for _ in 0..MAX_STEPS {
            if !self.newton.step(tau, &candidates, quota) {
                break;
            }
        }
        self.survey.expire();
        Ok(self.newton.fit.loss)
    }
}

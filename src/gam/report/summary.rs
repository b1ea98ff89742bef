//! Models and paths as text.

use std::fmt;

use super::ranked;
use crate::gam::{Certificate, Curve, Effect, Level, Model, Pair, Path, Term};
use crate::loss::Link;
use crate::text::{self, count, list, number, write_columns};

const LEFT_OUT_SHOWN: usize = 20;
const LEVELS_SHOWN: usize = 3;

/// A summary: the terms by importance, the features left out, the tuning, and why the solver
/// stopped. The alternate form, `{:#}`, adds the effect at every knot and level.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (loss, rows) = (text::name(self.loss_name()), count(self.n_rows(), "row"));
        writeln!(f, "Additive model with {loss} loss, fitted to {rows}")?;
        let (selected, inputs) = (self.selected().len(), self.inputs().len());
        write_size(
            f,
            selected,
            inputs,
            self.n_knots(),
            self.certificate().loss / self.null_loss(),
        )?;
        writeln!(f, "{}", scale_of_effects(self))?;

        writeln!(f, "\nIntercept {}", number(self.intercept()))?;
        let terms = ranked(self.terms());
        let of_terms = terms.iter().map(|term| (term.importance(), term_row(term)));
        let of_pairs = self.pairs().iter().map(|pair| (pair.importance(), pair_row(pair)));
        let mut rows: Vec<_> = of_terms.chain(of_pairs).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        if !rows.is_empty() {
            let header =
                ["term", "importance", "knots", "active range or levels"].map(String::from);
            let rows: Vec<_> =
                [header].into_iter().chain(rows.into_iter().map(|row| row.1)).collect();
            write_columns(f, "<>><", &rows)?;
        }
        write_left_out(f, &self.left_out())?;
        if f.alternate() {
            terms.iter().try_for_each(|term| write_effects(f, term))?;
        }

        writeln!(f)?;
        if let Some(tuning) = self.tuning() {
            tuning.write_summary(f, "tau", "knots")?;
        }
        write_certificate(f, self.certificate(), self.is_adaptive())
    }
}

/// `loss_left` is the training loss as a share of the null loss.
fn write_size(
    f: &mut fmt::Formatter<'_>,
    selected: usize,
    inputs: usize,
    knots: usize,
    loss_left: f64,
) -> fmt::Result {
    write!(f, "Uses {selected} of {} with {}", count(inputs, "feature"), count(knots, "knot"))?;
    if loss_left < 1.0 {
        write!(f, ", and explains {:.1}% of the training loss", 100.0 * (1.0 - loss_left))?;
    }
    writeln!(f)
}

fn write_left_out(f: &mut fmt::Formatter<'_>, names: &[&str]) -> fmt::Result {
    if names.is_empty() {
        return Ok(());
    }
    writeln!(f, "Left out: {}", list(names.iter().map(|name| text::name(name)), LEFT_OUT_SHOWN))
}

fn write_certificate(
    f: &mut fmt::Formatter<'_>,
    certificate: &Certificate,
    adaptive: bool,
) -> fmt::Result {
    let Certificate { tau, loss, gap, lambda, status, .. } = *certificate;
    let [tau, loss, gap, lambda] = [tau, loss, gap, lambda].map(number);
    let fit = if adaptive { "Adaptive refit" } else { "Fit" };
    write!(f, "{fit} at tau = {tau}: {status} (loss {loss}, duality gap {gap}, lambda {lambda})")
}

fn scale_of_effects(model: &Model) -> String {
    let scale = match (model.link(), model.classes()) {
        (Link::Logit, [negative, positive]) => {
            format!("the log-odds of `{}` against `{}`", text::name(positive), text::name(negative))
        }
        (Link::Logit, _) => "the log-odds".to_owned(),
        (Link::Log, _) if model.needs_exposure() => "the log of the mean per exposure".to_owned(),
        (Link::Log, _) => "the log of the mean".to_owned(),
        (Link::Identity, _) => "the prediction".to_owned(),
    };
    format!(
        "Terms add up to {scale}{}",
        if model.needs_offset() { ", less the offset" } else { "" }
    )
}

fn term_row(term: &Term) -> [String; 4] {
    let mut notes = match term.effect() {
        Effect::Curve(curve) => describe_curve(curve),
        Effect::Levels(levels) => describe_levels(levels).into_iter().collect(),
    };
    notes.extend(term.missing().map(|effect| format!("missing {}", signed(effect))));
    [text::name(term.name()), number(term.importance()), term.size().to_string(), notes.join("; ")]
}

fn pair_row(pair: &Pair) -> [String; 4] {
    let (importance, size) = (number(pair.importance()), pair.size().to_string());
    [text::name(&pair.name()), importance, size, "interaction".to_owned()]
}

fn describe_curve(curve: &Curve) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(spline) = &curve.spline {
        let slopes = |piece: Option<&crate::measure::Piece>| {
            piece.is_some_and(|piece| piece.coefficients[1..] != [0.0; 3])
        };
        let (knots, pieces) = (spline.knots(), spline.pieces());
        let low = knots.first().filter(|_| !slopes(pieces.first()));
        let high = knots.last().filter(|_| !slopes(pieces.last()));
        notes.push(match (low, high) {
            (Some(&low), Some(&high)) if low == high => format!("at {}", number(low)),
            (Some(&low), Some(&high)) => text::range(low, high),
            (Some(&low), None) => format!("above {}", number(low)),
            (None, Some(&high)) => format!("below {}", number(high)),
            (None, None) => "everywhere".to_owned(),
        });
    }
    if !curve.spikes.is_empty() {
        notes.push(count(curve.spikes.len(), "spike"));
    }
    notes
}

fn describe_levels(levels: &[Level]) -> Option<String> {
    let mut strongest: Vec<_> = levels.iter().filter(|level| level.effect != 0.0).collect();
    strongest.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
    let describe = |level: &&Level| format!("{} {}", text::name(&level.name), signed(level.effect));
    (!strongest.is_empty()).then(|| list(strongest.iter().map(describe), LEVELS_SHOWN))
}

fn signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, number(value))
}

fn write_effects(f: &mut fmt::Formatter<'_>, term: &Term) -> fmt::Result {
    let mut rows: Vec<_> = match term.effect() {
        Effect::Curve(curve) => {
            let spline =
                curve.spline.iter().flat_map(|s| s.knots().iter().map(|&x| (x, s.value(x))));
            let knots = spline.map(|(x, value)| [x.to_string(), number(value)]);
            let spikes = curve.spikes.iter().map(|&(x, _)| (x, curve.value(x)));
            knots.chain(spikes.map(|(x, value)| [format!("exactly {x}"), number(value)])).collect()
        }
        Effect::Levels(levels) => {
            let used = levels.iter().filter(|level| level.effect != 0.0);
            used.map(|level| [text::name(&level.name), number(level.effect)]).collect()
        }
    };
    rows.extend(term.missing().map(|effect| ["(missing)".to_owned(), number(effect)]));
    writeln!(f, "\n{}", text::name(term.name()))?;
    write_columns(f, "<>", &rows)
}

/// One line per point, with the features that enter there.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entries = self.entry_order().into_iter().peekable();
        let mut rows = vec![["tau", "loss", "gap", "entering"].map(String::from)];
        for (point, certificate) in self.certificates().iter().enumerate() {
            let entering = std::iter::from_fn(|| entries.next_if(|entry| entry.point == point));
            let mut note = list(entering.map(|entry| text::name(&entry.name)), 5);
            if !certificate.status.is_converged() {
                note = format!("({}) {note}", certificate.status);
            }
            let [tau, loss, gap] = [certificate.tau, certificate.loss, certificate.gap].map(number);
            rows.push([tau, loss, gap, note]);
        }
        writeln!(f, "Path of {}", count(self.len(), "point"))?;
        write_columns(f, ">>><", &rows)
    }
}

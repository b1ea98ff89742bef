//! Models and paths as text.

use std::fmt;

use super::{ranked, ranked_across_classes, spline_value};
use crate::Tuning;
use crate::gam::{Certificate, Curve, Effect, Level, Model, MulticlassModel, Path, Term};
use crate::loss::Link;
use crate::measure::Piece;
use crate::text::{self, count, list, number, write_columns};

const NAMES_SHOWN: usize = 20;
const LEVELS_SHOWN: usize = 3;

/// A summary: the terms by importance, the features left out, the tuning, and why the solver
/// stopped. The alternate form, `{:#}`, adds the effect at every knot and level.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_heading(f, self, self.n_knots(), self.tuning())?;
        writeln!(f, "{}\n\nIntercept {}", scale_of_effects(self), number(self.intercept()))?;
        let terms = self.terms().iter().map(|term| Line {
            name: term.name().to_owned(),
            importance: term.importance(),
            size: term.size(),
            notes: describe(term),
        });
        let pairs = self.pairs().iter().map(|pair| Line {
            name: pair.name(),
            importance: pair.importance(),
            size: pair.size(),
            notes: vec!["interaction".to_owned()],
        });
        write_terms(f, terms.chain(pairs).collect(), &self.left_out())?;
        if f.alternate() {
            for term in ranked(self.terms()) {
                write_effects(f, &[term], &[])?;
            }
        }
        write_ending(f, self.tuning(), self.certificate(), self.is_adaptive())
    }
}

/// A summary like that of a [`Model`]. The alternate form, `{:#}`, adds each class's effect at
/// every knot and level.
impl fmt::Display for MulticlassModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_heading(f, &self.scores()[0], self.n_knots(), self.tuning())?;
        writeln!(
            f,
            "Terms add up to one score per class, whose softmax gives the probabilities\n"
        )?;
        let intercept = |(class, score): (&String, &Model)| {
            format!("{} {}", text::name(class), signed(score.intercept()))
        };
        let intercepts = self.classes().iter().zip(self.scores()).map(intercept);
        writeln!(f, "Intercepts: {}", list(intercepts, NAMES_SHOWN))?;
        let terms = ranked_across_classes(self);
        let line = |(importance, terms): &(f64, Vec<&Term>)| Line {
            name: terms[0].name().to_owned(),
            importance: *importance,
            size: terms.iter().map(|term| term.size()).max().unwrap_or(0),
            notes: match terms[0].effect() {
                Effect::Curve(curve) => describe_curve(curve),
                Effect::Levels(levels) => vec![count(levels.len(), "level")],
            },
        };
        write_terms(f, terms.iter().map(line).collect(), &self.left_out())?;
        if f.alternate() {
            terms.iter().try_for_each(|(_, terms)| write_effects(f, terms, self.classes()))?;
        }
        write_ending(f, self.tuning(), self.certificate(), self.is_adaptive())
    }
}

/// One line of the table of terms.
struct Line {
    name: String,
    importance: f64,
    size: usize,
    notes: Vec<String>,
}

fn write_heading(
    f: &mut fmt::Formatter<'_>,
    model: &Model,
    knots: usize,
    tuning: Option<&Tuning>,
) -> fmt::Result {
    let (loss, rows) = (text::name(model.loss_name()), count(model.n_rows(), "row"));
    writeln!(f, "Additive model with {loss} loss, fitted to {rows}")?;
    let (selected, inputs) = (model.selected().len(), count(model.inputs().len(), "feature"));
    write!(f, "Uses {selected} of {inputs} with {}", count(knots, "knot"))?;
    // The training loss would mislead: one wild target makes up nearly all of a robust fit's.
    if let Some(tuning) = tuning
        && let Some(simplest) = tuning.points().first().filter(|point| point.parameter == 0.0)
        && let Some(chosen) = tuning.points().iter().find(|p| p.parameter == tuning.chosen())
        && chosen.score < simplest.score
    {
        let saved = 100.0 * (1.0 - chosen.score / simplest.score);
        write!(f, "; held-out loss is {saved:.1}% below that at tau = 0")?;
    }
    writeln!(f)
}

fn write_terms(f: &mut fmt::Formatter<'_>, mut lines: Vec<Line>, left_out: &[&str]) -> fmt::Result {
    lines.sort_by(|a, b| b.importance.total_cmp(&a.importance));
    let mut rows =
        vec![["term", "importance", "knots", "active range or levels"].map(String::from)];
    for Line { name, importance, size, notes } in lines {
        rows.push([text::name(&name), number(importance), size.to_string(), notes.join("; ")]);
    }
    if rows.len() > 1 {
        write_columns(f, "<>><", &rows)?;
    }
    if !left_out.is_empty() {
        writeln!(
            f,
            "Left out: {}",
            list(left_out.iter().map(|name| text::name(name)), NAMES_SHOWN)
        )?;
    }
    Ok(())
}

fn write_ending(
    f: &mut fmt::Formatter<'_>,
    tuning: Option<&Tuning>,
    certificate: &Certificate,
    adaptive: bool,
) -> fmt::Result {
    writeln!(f)?;
    if let Some(tuning) = tuning {
        tuning.write_summary(f, "tau", "knots")?;
    }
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

fn describe(term: &Term) -> Vec<String> {
    let mut notes = match term.effect() {
        Effect::Curve(curve) => describe_curve(curve),
        Effect::Levels(levels) => describe_levels(levels).into_iter().collect(),
    };
    notes.extend(term.missing().map(|effect| format!("missing {}", signed(effect))));
    notes
}

fn describe_curve(curve: &Curve) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(spline) = &curve.spline {
        let slopes =
            |piece: Option<&Piece>| piece.is_some_and(|piece| piece.coefficients[1..] != [0.0; 3]);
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

/// Every knot, spike and level of a term, and a missing value, each with its effect.
fn effects(term: &Term) -> Vec<(String, f64)> {
    let mut effects: Vec<_> = match term.effect() {
        Effect::Curve(curve) => {
            let knots = curve.knots().iter().map(|&x| (x.to_string(), spline_value(curve, x)));
            let spikes =
                curve.spikes.iter().map(|&(x, _)| (format!("exactly {x}"), curve.value(x)));
            knots.chain(spikes).collect()
        }
        Effect::Levels(levels) => levels.iter().map(|l| (text::name(&l.name), l.effect)).collect(),
    };
    effects.extend(term.missing().map(|effect| ("(missing)".to_owned(), effect)));
    effects
}

/// One feature's table, with a column for its term in each of the `classes`, if there are any.
fn write_effects(f: &mut fmt::Formatter<'_>, terms: &[&Term], classes: &[String]) -> fmt::Result {
    let columns: Vec<_> = terms.iter().map(|term| effects(term)).collect();
    let mut rows: Vec<Vec<String>> = Vec::new();
    if !classes.is_empty() {
        rows.push(
            [String::new()].into_iter().chain(classes.iter().map(|c| text::name(c))).collect(),
        );
    }
    for (row, (label, _)) in columns[0].iter().enumerate() {
        let cells =
            columns.iter().map(|column| column.get(row).map_or(String::new(), |e| number(e.1)));
        rows.push([label.clone()].into_iter().chain(cells).collect());
    }
    writeln!(f, "\n{}", text::name(terms[0].name()))?;
    write_columns(f, &format!("<{}", ">".repeat(terms.len())), &rows)
}

/// One line per point, with the features that enter there.
impl<M> fmt::Display for Path<M> {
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

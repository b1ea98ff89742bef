//! Models as figures.

use super::{ranked, ranked_across_classes, spline_value};
use crate::gam::{Axis, Curve, Effect, Level, Model, MulticlassModel, Pair, Term};
use crate::loss::Link;
use crate::plot::{Chart, Figure, Series};
use crate::text;

const MAX_PANELS: usize = 60;
const MAX_BARS: usize = 20;
const HEAT_CELLS: usize = 48;
const CURVE_POINTS: usize = 160;

impl Model {
    /// The terms on one shared scale, the most important first, and then the pairs as heat maps.
    /// There are at most 60 panels of each kind.
    ///
    /// ```
    /// use saturating_splines::{Table, gam::Gam, loss::Squared};
    ///
    /// let table = Table::new().numeric("dose", &[0.0, 1.0, 2.0, 3.0]);
    /// let model = Gam::new(Squared).tau(4.0).fit(&table, &[0.0, 0.0, 1.0, 1.0])?;
    /// assert!(model.plot_terms().to_svg().contains("dose"));
    /// # Ok::<(), saturating_splines::Error>(())
    /// ```
    pub fn plot_terms(&self) -> Figure {
        let scale = match self.link() {
            Link::Identity => "effect",
            Link::Logit => "effect on the log-odds",
            Link::Log => "effect on the log mean",
        };
        let terms = ranked(self.terms());
        let charts = terms.iter().take(MAX_PANELS).map(|term| term.chart().y_label(scale));
        let mut pairs: Vec<_> = self.pairs().iter().collect();
        pairs.sort_by(|a, b| b.importance().total_cmp(&a.importance()));
        let maps = pairs.iter().take(MAX_PANELS).map(|pair| pair.chart());
        panels(charts.chain(maps).collect(), terms.len() + pairs.len())
    }

    /// The tuning curve with error bars and model sizes, unless the budget was given.
    pub fn plot_tuning(&self) -> Option<Figure> {
        self.tuning().map(|tuning| tuning.chart("budget τ").into())
    }
}

impl MulticlassModel {
    /// The terms on one shared scale, with a colour for each class, the most important first.
    /// There are at most 60 panels.
    pub fn plot_terms(&self) -> Figure {
        let terms = ranked_across_classes(self);
        let chart = |(panel, (_, terms)): (usize, &(f64, Vec<&Term>))| {
            let (chart, mut series) = class_series(terms);
            if panel == 0 {
                series = series.into_iter().zip(self.classes()).map(|(s, c)| s.label(c)).collect();
            }
            chart.y_label("effect on the score").with_all(series)
        };
        panels(terms.iter().take(MAX_PANELS).enumerate().map(chart).collect(), terms.len())
    }

    /// The tuning curve with error bars and model sizes, unless the budget was given.
    pub fn plot_tuning(&self) -> Option<Figure> {
        self.tuning().map(|tuning| tuning.chart("budget τ").into())
    }
}

fn panels(charts: Vec<Chart>, n_terms: usize) -> Figure {
    let title = match charts.len() {
        0 => "No terms: the model is a constant".to_owned(),
        shown if shown < n_terms => format!("The {shown} most important of {n_terms} terms"),
        _ => String::new(),
    };
    Figure::grid(charts).share_y().title(title)
}

/// The axes of one feature, and a series for its term in each class.
fn class_series(terms: &[&Term]) -> (Chart, Vec<Series>) {
    let mut chart = Chart::new(terms[0].name());
    let series = match terms[0].effect() {
        Effect::Curve(first) => {
            let range;
            (chart, range) = with_rug(chart, first);
            let mut lines = Vec::new();
            for (class, term) in terms.iter().enumerate() {
                let Effect::Curve(curve) = term.effect() else { continue };
                let missing = term.missing().map(Series::horizontal);
                chart = chart.with_all(stems(curve, range).chain(missing).map(|s| s.color(class)));
                lines.push(Series::line(trace(curve, range)));
            }
            lines
        }
        Effect::Levels(levels) => {
            let mut shown: Vec<_> = levels.iter().collect();
            shown.sort_by(|a, b| b.share.total_cmp(&a.share));
            chart = keep_first_levels(chart, &mut shown, "commonest");
            let names = shown.iter().map(|level| level.name.as_str());
            chart = chart.categories(names.clone().chain(terms[0].missing().map(|_| "(missing)")));
            let count = shown.len() + usize::from(terms[0].missing().is_some());
            chart = chart.x_range(-0.5, count as f64 - 0.5);
            let points = |term: &&Term| {
                let effects = names.clone().map(|name| term.value(name).unwrap_or(0.0));
                Series::points((0..).map(f64::from).zip(effects.chain(term.missing())))
            };
            terms.iter().map(points).collect()
        }
    };
    (chart, series.into_iter().enumerate().map(|(class, series)| series.color(class)).collect())
}

impl Term {
    /// A curve with its knots and a rug of the data, or a bar for each level.
    pub fn chart(&self) -> Chart {
        let chart = Chart::new(self.name());
        match self.effect() {
            Effect::Curve(curve) => {
                let missing = self.missing().map(Series::horizontal);
                with_curve(chart, curve)
                    .with_all(missing.map(|line| line.color(1).label("missing")))
            }
            Effect::Levels(levels) => with_bars(chart, levels, self.missing()),
        }
    }
}

/// The training range, less any extreme values that would squash the rest into a corner.
fn shown_range(curve: &Curve) -> (f64, f64) {
    let (low, high) = curve.range;
    match (curve.rug.first(), curve.rug.last()) {
        (Some(&first), Some(&last)) if first < last => {
            let reach = last - first;
            let low = if low < first - 2.0 * reach { first - reach } else { low };
            (low, if high > last + 2.0 * reach { last + reach } else { high })
        }
        _ => (low, high),
    }
}

/// The spline from `low` to `high`, with a point on both sides of each knot to keep steps upright.
fn trace(curve: &Curve, (low, high): (f64, f64)) -> Vec<(f64, f64)> {
    let steps =
        if curve.spline.as_ref().is_some_and(|s| s.degree() > 1) { CURVE_POINTS } else { 1 };
    let even = (0..=steps).map(|step| low + (high - low) * (step as f64 / steps as f64));
    let knots = curve.knots().iter().flat_map(|&knot| [knot.next_down(), knot]);
    let mut xs: Vec<f64> = even.chain(knots.filter(|x| (low..=high).contains(x))).collect();
    xs.sort_by(f64::total_cmp);
    xs.into_iter().map(|x| (x, spline_value(curve, x))).collect()
}

/// Adds the rug, and returns the range to draw: a little past the data, to show the tails.
fn with_rug(mut chart: Chart, curve: &Curve) -> (Chart, (f64, f64)) {
    let (low, high) = shown_range(curve);
    if (low, high) != curve.range {
        chart = chart.x_label(format!("data: {}", text::range(curve.range.0, curve.range.1)));
    }
    let margin = 0.04 * (high - low);
    (chart.with(Series::rug(curve.rug.iter().copied())), (low - margin, high + margin))
}

/// An upright line for each spike.
fn stems(curve: &Curve, (low, high): (f64, f64)) -> impl Iterator<Item = Series> {
    let shown = curve.spikes.iter().map(|spike| spike.0).filter(move |x| (low..=high).contains(x));
    shown.map(|x| Series::line([(x, spline_value(curve, x)), (x, curve.value(x))]))
}

fn with_curve(chart: Chart, curve: &Curve) -> Chart {
    let (chart, range) = with_rug(chart, curve);
    let mut spikes = stems(curve, range).map(|stem| stem.color(2));
    let knots = curve.knots().iter().filter(|x| (range.0..=range.1).contains(*x));
    chart
        .with_all(spikes.next().map(|first| first.label("at that exact value")))
        .with_all(spikes)
        .with(Series::line(trace(curve, range)).color(0))
        .with(Series::points(knots.map(|&x| (x, spline_value(curve, x)))).color(0))
}

/// Cuts `levels` to as many as fit, and says on the axis `which` those are.
fn keep_first_levels(chart: Chart, levels: &mut Vec<&Level>, which: &str) -> Chart {
    let all = levels.len();
    levels.truncate(MAX_BARS);
    if all > MAX_BARS { chart.x_label(format!("the {which} of {all} levels")) } else { chart }
}

fn with_bars(mut chart: Chart, levels: &[Level], missing: Option<f64>) -> Chart {
    let mut shown: Vec<_> = levels.iter().collect();
    shown.sort_by(|a, b| {
        b.effect.abs().total_cmp(&a.effect.abs()).then(b.share.total_cmp(&a.share))
    });
    chart = keep_first_levels(chart, &mut shown, "strongest");
    shown.sort_by(|a, b| a.effect.total_cmp(&b.effect));
    let names = shown.iter().map(|level| level.name.as_str());
    let bars = shown.iter().enumerate().map(|(at, level)| (at as f64, level.effect));
    chart
        .categories(names.chain(missing.map(|_| "(missing)")))
        .with(Series::bars(bars))
        .with(Series::bars(missing.map(|effect| (shown.len() as f64, effect))))
}

impl Pair {
    /// A heat map over the training ranges. Of very many levels it shows the first 48.
    pub fn chart(&self) -> Chart {
        let [a, b] = self.axes().each_ref().map(Cells::new);
        let value = |i: usize, j: usize| {
            let at = [a.centres[i], b.centres[j]];
            self.constant() + self.facets().iter().map(|facet| facet.value(at)).sum::<f64>()
        };
        Chart::new(self.name())
            .x_label(self.names()[0])
            .y_label(self.names()[1])
            .categories(a.names)
            .y_categories(b.names)
            .with(Series::heat_map(a.edges, b.edges, value))
    }
}

/// One side of a heat map.
struct Cells<'a> {
    edges: Vec<f64>,
    centres: Vec<f64>,
    names: Vec<&'a str>,
}

impl<'a> Cells<'a> {
    fn new(axis: &'a Axis) -> Self {
        let (first, last, count, names) = match axis {
            Axis::Numeric { range, .. } => (range.0, range.1, HEAT_CELLS, Vec::new()),
            Axis::Categorical { levels, missing } => {
                let names = levels.iter().map(String::as_str).chain(missing.then_some("(missing)"));
                let names: Vec<_> = names.take(HEAT_CELLS).collect();
                (0.0, names.len() as f64 - 1.0, names.len(), names)
            }
        };
        let step = if count > 1 { (last - first) / (count - 1) as f64 } else { 1.0 };
        let edges = (0..=count).map(|cell| first + step * (cell as f64 - 0.5)).collect();
        let centres = (0..count).map(|cell| (first + step * cell as f64).min(last)).collect();
        Self { edges, centres, names }
    }
}

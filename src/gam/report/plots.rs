//! Models and paths as figures.

use std::collections::HashMap;

use super::ranked;
use crate::gam::{Axis, Curve, Effect, Level, Model, Pair, Path, Term};
use crate::loss::Link;
use crate::plot::{Chart, Figure, Series};
use crate::text::{count, number};

const MAX_PANELS: usize = 60;
const MAX_BARS: usize = 20;
const LABELLED_LINES: usize = 10;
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
        let (shown, all) = (charts.len() + maps.len(), terms.len() + pairs.len());
        Figure::grid(charts.chain(maps)).share_y().title(match all {
            0 => format!("No terms: the intercept is {}", number(self.intercept())),
            _ if shown < all => format!("The {shown} most important of {all} terms"),
            _ => String::new(),
        })
    }

    /// The tuning curve with error bars and model sizes, unless the budget was given.
    pub fn plot_tuning(&self) -> Option<Figure> {
        self.tuning().map(|tuning| tuning.chart("budget τ").into())
    }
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

fn spline_value(curve: &Curve, x: f64) -> f64 {
    curve.spline.as_ref().map_or(0.0, |spline| spline.value(x))
}

fn with_curve(mut chart: Chart, curve: &Curve) -> Chart {
    let (low, high) = shown_range(curve);
    if (low, high) != curve.range {
        chart =
            chart.x_label(format!("data: {}", crate::text::range(curve.range.0, curve.range.1)));
    }
    // A little past the data, to show the tails.
    let margin = 0.04 * (high - low);
    let shown = |x: &f64| (low..=high).contains(x);
    let knots = curve.knots().iter().copied().filter(shown).map(|x| (x, spline_value(curve, x)));
    let spikes = curve.spikes.iter().map(|spike| spike.0).filter(shown);
    let stem = |x| Series::line([(x, spline_value(curve, x)), (x, curve.value(x))]).color(2);
    chart
        .with(Series::rug(curve.rug.iter().copied()))
        .with_all(spikes.map(stem))
        .with(Series::line(trace(curve, (low - margin, high + margin))).color(0))
        .with(Series::points(knots).color(0))
}

fn with_bars(mut chart: Chart, levels: &[Level], missing: Option<f64>) -> Chart {
    let mut shown: Vec<_> = levels.iter().collect();
    shown.sort_by(|a, b| {
        b.effect.abs().total_cmp(&a.effect.abs()).then(b.share.total_cmp(&a.share))
    });
    if levels.len() > MAX_BARS {
        shown.truncate(MAX_BARS);
        chart = chart.x_label(format!("the strongest of {}", count(levels.len(), "level")));
    }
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

impl Path {
    /// Each term's importance against the budget. The ten that end highest are named.
    pub fn plot(&self) -> Figure {
        let taus: Vec<f64> = self.certificates().iter().map(|point| point.tau).collect();
        let mut importances: HashMap<String, Vec<f64>> = HashMap::new();
        let mut sizes = Vec::new();
        for (point, model) in self.models().enumerate() {
            sizes.push((taus[point], model.selected().len().to_string()));
            let terms =
                model.terms().iter().map(|term| (term.name().to_owned(), term.importance()));
            let pairs = model.pairs().iter().map(|pair| (pair.name(), pair.importance()));
            for (name, importance) in terms.chain(pairs) {
                importances.entry(name).or_insert_with(|| vec![0.0; taus.len()])[point] =
                    importance;
            }
        }
        let mut lines: Vec<_> = importances.into_iter().collect();
        let last = taus.len() - 1;
        lines.sort_by(|a, b| b.1[last].total_cmp(&a.1[last]).then_with(|| a.0.cmp(&b.0)));
        let (named, others) = lines.split_at(LABELLED_LINES.min(lines.len()));
        let line = |values: &[f64]| Series::line(taus.iter().copied().zip(values.iter().copied()));
        Chart::new("Path")
            .x_label("budget τ")
            .y_label("importance")
            .log_x()
            .top_axis("features", sizes)
            .with_all(others.iter().map(|(_, values)| line(values).muted()))
            .with_all(named.iter().map(|(name, values)| line(values).label(name)))
            .into()
    }
}

//! Numbers, names and aligned columns for the printed summaries.

use std::fmt;

/// `value` to four significant digits, without trailing zeros.
pub(crate) fn number(value: f64) -> String {
    rounded(value, 4)
}

fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if value == 0.0 {
        "0".to_owned()
    } else if (1e-3..1e7).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// `low to high`, with as many digits as it takes to show their difference: think of timestamps.
pub(crate) fn range(low: f64, high: f64) -> String {
    let shared_digits = (low.abs().max(high.abs()) / (high - low)).log10().ceil();
    let digits = if low < high { (shared_digits as usize + 2).clamp(4, 17) } else { 4 };
    format!("{} to {}", rounded(low, digits), rounded(high, digits))
}

/// `count` and `noun`, in the plural if need be.
pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A user's text on one line, with nothing in it that a terminal would act on.
pub(crate) fn name(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// The first `shown` items, and how many more there are.
pub(crate) fn list(items: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(shown).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Writes `rows` as indented columns. `align` has `<` or `>` for each column.
pub(crate) fn write_columns(
    f: &mut fmt::Formatter<'_>,
    align: &str,
    rows: &[impl AsRef<[String]>],
) -> fmt::Result {
    let width = |column: usize| {
        let widest = rows.iter().map(|row| row.as_ref()[column].chars().count()).max();
        widest.unwrap_or(0).min(48)
    };
    let columns: Vec<_> = align.chars().enumerate().map(|(i, side)| (side, width(i))).collect();
    for row in rows {
        let pad = |(cell, &(side, width)): (&String, &(char, usize))| match side {
            '>' => format!("  {cell:>width$}"),
            _ => format!("  {cell:<width$}"),
        };
        let line: String = row.as_ref().iter().zip(&columns).map(pad).collect();
        writeln!(f, "{}", line.trim_end())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        let values = [-0.0, 0.5, 54_712.3, -0.001_234_56, 3.2e-9, 1.7e12];
        assert_eq!(values.map(number), ["0", "0.5", "54710", "-0.001235", "3.2e-9", "1.7e12"]);
    }

    #[test]
    fn the_ends_of_a_narrow_range_differ() {
        assert_eq!(range(0.123_456, 7.0), "0.1235 to 7");
        assert_eq!(range(1.7e12 + 1e3, 1.7e12 + 9e3), "1.700000001e12 to 1.700000009e12");
    }

    #[test]
    fn names_stay_on_one_line() {
        assert_eq!(name("a\n\u{1b}[1m温"), "a\\n\\u{1b}[1m温");
    }
}

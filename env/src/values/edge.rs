//! Values at and past the edges of what a field expects. They are odd, and never an attack.

use jiff::civil::date;

use super::constraints::LONGEST;
use super::dates::Format;
use super::grid::Grid;
use super::meaning::Meaning;
use super::{field_of, is_parsed, numbers};
use crate::page::Control;

/// Past the 255 characters of many database columns.
const LONG: usize = 1000;
/// Past 128-bit integers, and past the 28 or 38 digits of decimal types.
const HUGE_DIGITS: usize = 40;

/// The edge values that `control` can hold, by name. There is always at least one.
pub(super) fn edges(control: &Control) -> Vec<(&'static str, String)> {
    let (field, meaning) = (field_of(control), Meaning::of(control));
    let owned = |(name, text): (&'static str, &str)| (name, text.to_owned());
    if field.kind == "color" {
        return [("zero", "#000000"), ("max", "#ffffff")].map(owned).into();
    }
    let mut edges = vec![("empty", String::new())];
    if meaning.is_moment() {
        if let Some(format) = Format::native(field).or_else(|| Format::shown(control)) {
            edges.extend(limits(control, format.grid(control), |moment| format.write(moment)));
            let days = [
                ("far-past", date(1900, 1, 1)),
                ("far-future", date(9999, 12, 20)),
                ("leap-day", date(2024, 2, 29)),
            ];
            let days = days.map(|(name, day)| (name, format.write(format.of_day(day))));
            // A time of day is the same on all three.
            edges.extend(if days[0].1 == days[1].1 {
                vec![("zero", days[0].1.clone())]
            } else {
                days.into()
            });
        }
        if is_parsed(field) {
            return edges;
        }
    }
    edges.extend([("zero", "0"), ("negative", "-1")].map(owned));
    if meaning.is_number() || is_parsed(field) {
        edges.extend([("fraction", "0.001".to_owned()), ("huge", "9".repeat(HUGE_DIGITS))]);
        edges.extend(limits(control, numbers::grid(control), numbers::write));
    }
    if is_parsed(field) {
        return edges;
    }
    let length = field.max_length.unwrap_or(LONG).min(LONGEST);
    let filler = |length: usize| "test".chars().cycle().take(length).collect::<String>();
    let long = match meaning {
        Meaning::Email if length > 12 => filler(length - 12) + "@example.com",
        Meaning::Url if length > 20 => format!("https://example.com/{}", filler(length - 20)),
        _ => filler(length),
    };
    edges.push(("long", long));
    edges.extend(
        field.min_length.filter(|least| *least > 1).map(|least| ("short", filler((least - 1).min(LONGEST)))),
    );
    let wrong_type = match meaning {
        Meaning::Email => "https://example.com/test",
        Meaning::Text | Meaning::Prose | Meaning::Search => "2024-02-29",
        _ => "test@example.com",
    };
    let texts = [
        ("blank", "   "),
        ("non-latin", "测试 тест اختبار"),
        ("emoji", "test 🧪👩‍🔬"),
        ("punctuation", r#"Test's "a" < b & c > d \ 100%"#),
        ("wrong-type", wrong_type),
    ];
    edges.extend(texts.map(owned));
    edges
}

/// The last allowed values at the limits that the field states, and the first ones past them.
fn limits(control: &Control, grid: Grid, write: impl Fn(i128) -> String) -> Vec<(&'static str, String)> {
    let field = field_of(control);
    let first = grid.first().filter(|_| !field.min.is_empty());
    let last = grid.last().filter(|_| !field.max.is_empty());
    let points = [
        ("min", first),
        ("below-min", first.map(|first| first - grid.step)),
        ("max", last),
        ("above-max", last.map(|last| last + grid.step)),
    ];
    points.into_iter().filter_map(|(name, point)| Some((name, write(point?)))).collect()
}

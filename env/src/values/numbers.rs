//! Numbers within `min`, `max` and `step`. They are kept in fixed point, so that a step of 0.1 is exact.

use rand::rngs::ChaCha8Rng;

use super::grid::{Bounds, Grid};
use super::meaning::{Meaning, spaced};
use super::{Request, field_of};
use crate::page::{Control, Flag};

const DECIMALS: usize = 12;
pub(super) const ONE: i128 = 10_i128.pow(DECIMALS as u32);
const LARGEST: f64 = 1e21;

/// A number as HTML writes it, in fixed point.
pub(super) fn parse(text: &str) -> Option<i128> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite())?;
    let digits = number.clamp(-LARGEST, LARGEST).to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    format!("{whole}{fraction:0<DECIMALS$.DECIMALS$}").parse().ok()
}

pub(super) fn write(number: i128) -> String {
    let sign = if number < 0 { "-" } else { "" };
    let text = format!("{sign}{}.{:0DECIMALS$}", number.abs() / ONE, number.abs() % ONE);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The numbers that the attributes of `control` allow.
pub(super) fn grid(control: &Control) -> Grid {
    let field = field_of(control);
    let mut bounds = Bounds { low: parse(&field.min), high: parse(&field.max) };
    if field.kind == "range" {
        bounds = Bounds::between(bounds.low.unwrap_or(0), bounds.high.unwrap_or(100 * ONE));
    }
    let step = parse(&field.step).filter(|step| *step > 0);
    // Without `min`, steps count from the `value` attribute. A valid value is a whole number of steps from it.
    let held = parse(&control.value).filter(|_| field.kind == "number" && !control.is(Flag::Invalid));
    Grid { bounds, base: parse(&field.min).or(held).unwrap_or(0), step: step.unwrap_or(ONE) }
}

/// A usual number for the field first, then a small one and a large one in case that is refused.
pub(super) fn shapes(request: &Request, rng: &mut ChaCha8Rng) -> Vec<String> {
    let Request { control, field, demands, .. } = request;
    let mut grid = grid(control);
    if field.step == "any" || (field.kind != "number" && field.step.is_empty()) {
        // Any number will do, so take the roundest that there is room for.
        let bounds = grid.bounds.narrowed(demands.number);
        let mut grids =
            (0..=DECIMALS as u32).rev().map(|power| Grid { bounds, base: 0, step: 10_i128.pow(power) });
        grid = grids.find(|grid| !grid.is_empty()).unwrap_or(grid);
    }
    let digits = demands.length.map(|length| 10_i128.pow(length.clamp(1, 18) as u32) * ONE);
    let of_length = Bounds {
        low: digits.low.map(|low| low / 10).filter(|low| *low > ONE),
        high: digits.high.map(|high| high - ONE),
    };
    let grid = grid.preferring(demands.number).preferring(of_length);
    let usual = if demands.taken { (1000, 999_999) } else { usual(request) };
    let mut pick = |(low, high)| write(grid.pick((low * ONE, high * ONE), request.side, parse, rng));
    let mut shapes = vec![pick(usual), pick((1, 1)), pick((100, 999))];
    match request.meaning {
        _ if super::is_parsed(field) => {}
        Meaning::Amount if !shapes[0].contains('.') => shapes.insert(1, format!("{}.00", shapes[0])),
        Meaning::Month => shapes[0] = format!("{:0>2}", shapes[0]),
        Meaning::Year if demands.lengths().end() == &2 => {
            shapes[0] = format!("{:02}", usual.0.rem_euclid(100));
        }
        _ => {}
    }
    shapes
}

fn usual(request: &Request) -> (i128, i128) {
    let year = i128::from(request.today.year());
    let words =
        spaced(&format!("{} {} {}", request.control.name, request.field.key, request.field.autocomplete));
    let mentions = |parts: &[&str]| parts.iter().any(|part| words.contains(part));
    match request.meaning {
        Meaning::Age => (25, 60),
        Meaning::Amount => (10, 99),
        Meaning::Month => (1, 12),
        Meaning::Port => (8000, 8999),
        Meaning::Year if mentions(&["birth", "bday", "dob", "出生"]) => (year - 50, year - 25),
        Meaning::Year if mentions(&["exp", "有效"]) => (year + 1, year + 3),
        Meaning::Year => (year - 1, year),
        _ => (2, 9),
    }
}

//! Numbers within `min`, `max` and `step`. They are kept in fixed point, so that a step of 0.1 is exact.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::field_of;
use super::grid::{Bounds, Grid};
use crate::page::{Control, Flag};

pub(super) const DECIMALS: usize = 12;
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

/// A number in the range of `slider`, and another than it has if there is one.
pub(super) fn position(slider: &Control, rng: &mut ChaCha8Rng) -> String {
    let field = field_of(slider);
    let low = parse(&field.min).unwrap_or(0);
    let span = (parse(&field.max).unwrap_or(low.max(0) + 100 * ONE) - low).max(0);
    // ARIA has no attribute for it, and a range such as 0 to 1 has more than its ends.
    let usual = if field.kind != "range" && span <= ONE { ONE / 10 } else { ONE };
    let step = parse(&field.step).filter(|step| *step > 0).unwrap_or(usual);
    let count = span / step + 1;
    let index = rng.random_range(0..count);
    let is_held = parse(&slider.value) == Some(low + index * step);
    write(low + (index + i128::from(is_held)) % count * step)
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

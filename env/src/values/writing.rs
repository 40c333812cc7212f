//! Writes a given number, date or time in the format that a field takes.

use super::dates::Format;
use super::field_of;
use crate::page::{Control, Role};
use crate::quantity::Quantity;

/// Whether `control` takes nothing but numbers, dates or times.
pub(crate) fn takes_only_quantities(control: &Control) -> bool {
    takes_numbers(control) || Format::native(field_of(control)).is_some()
}

/// `quantity` as `control` wants it, if that has a format which fits.
pub(crate) fn in_format_of(control: &Control, quantity: Quantity) -> Option<String> {
    if quantity.is_number() {
        return takes_numbers(control).then(|| quantity.value.to_string());
    }
    Format::native(field_of(control)).or_else(|| Format::shown(control))?.write_quantity(quantity)
}

fn takes_numbers(control: &Control) -> bool {
    control.role == Role::Slider || field_of(control).kind == "number"
}

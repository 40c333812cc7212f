//! How well a control matches a name.

use crate::page::Control;
use crate::text::words;

/// How well a control matches a name, from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// The name is some words of its own, in a row.
    Part,
    /// The name is its own without a count, as `Cart` is for `Cart (2)`.
    Uncounted,
    /// The name is the field's placeholder, `name` or `id`, or a header of its table cell.
    Hint,
    /// The name is its own, but for case and punctuation.
    Whole,
    /// The name is its own, but for case.
    Exact,
}

/// How well `control` matches what a person calls it, if it does at all.
pub fn closeness(control: &Control, name: &str) -> Option<Closeness> {
    let (wanted, own) = (words(name), words(&control.name));
    let keys =
        control.field.iter().flat_map(|field| field.key.split(' ').chain([field.placeholder.as_str()]));
    let mut hints = keys.chain(control.aliases.iter().map(String::as_str));
    let is_count = |rest: &[String]| {
        !name.contains(char::is_numeric) && rest.iter().all(|word| word.chars().all(char::is_numeric))
    };
    if control.name.to_lowercase() == name.trim().to_lowercase() {
        Some(Closeness::Exact)
    } else if reads_as(&control.name, name) {
        Some(Closeness::Whole)
    } else if hints.any(|hint| reads_as(hint, name)) {
        Some(Closeness::Hint)
    } else if wanted.is_empty() || !has_signs(&control.name, name) {
        None
    } else if own.strip_prefix(&wanted[..]).or(own.strip_suffix(&wanted[..])).is_some_and(is_count) {
        Some(Closeness::Uncounted)
    } else {
        // "Version 2" is no part of "Version 2.1".
        let is_number = |word: Option<&String>| word.is_some_and(|word| word.chars().all(char::is_numeric));
        let is_at = |at: usize| {
            own[at..].starts_with(&wanted)
                && !(is_number(wanted.first()) && is_number(own[..at].last()))
                && !(is_number(wanted.last()) && is_number(own.get(at + wanted.len())))
        };
        (0..own.len()).any(is_at).then_some(Closeness::Part)
    }
}

/// Whether `own` is `name`, but for case and punctuation that means nothing.
pub(super) fn reads_as(own: &str, name: &str) -> bool {
    let wanted = words(name);
    !wanted.is_empty() && words(own) == wanted && has_signs(own, name)
}

/// `A+` is not `A-`, nor `C#` `C++`.
fn has_signs(own: &str, name: &str) -> bool {
    let has = |sign: char| own.contains(sign) || !name.contains(sign);
    has('+') && has('#') && (own.ends_with('-') || !name.trim().ends_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_leave_out_a_count_but_no_part_of_a_number() {
        use Closeness::*;
        for (own, name, expected) in [
            ("A+", "a+", Some(Exact)),
            ("E-mail:", "e mail", Some(Whole)),
            ("Cart (2)", "Cart", Some(Uncounted)),
            ("Add to cart", "Cart", Some(Part)),
            ("A-", "A+", None),
            ("$10.99", "$10", None),
            ("Version 2.1", "Version 2", None),
        ] {
            assert_eq!(
                closeness(&Control { name: own.into(), ..Control::default() }, name),
                expected,
                "{own}"
            );
        }
    }
}

//! Finds a text on a page, or among the options of a select.

use regex::{Match, Regex};

use super::name::reads_as;
use crate::page::Control;
use crate::text::quote;

/// The index of the only option that reads `wanted`.
pub fn find_option(select: &Control, wanted: &str) -> Result<usize, String> {
    let enabled = || select.options.iter().enumerate().filter(|(_, option)| !option.disabled);
    let alike: Vec<_> =
        enabled().filter(|(_, option)| reads_as(&option.text, wanted)).map(|(at, _)| at).collect();
    match (enabled().find(|(_, option)| option.text == wanted.trim()), &alike[..]) {
        (Some((at, _)), _) | (None, &[at]) => Ok(at),
        _ => {
            let options: Vec<_> = enabled().take(12).map(|(_, option)| quote(&option.text)).collect();
            Err(format!("{select} has no option {}; it has {}", quote(wanted), options.join(", ")))
        }
    }
}

/// Whether `text` holds `wanted`, in any case. `1 item` is not in `11 items`, nor `paid` in `Unpaid`.
pub fn shows(text: &str, wanted: &str) -> bool {
    let parts: Vec<_> =
        wanted.split_whitespace().map(|part| regex::escape(part).replace(['\'', '’'], "['’]")).collect();
    let Ok(pattern) = Regex::new(&format!("(?i){}", parts.join(r"\s+"))) else { return false };
    let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
    let is_whole = |found: Match| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let (first, last) = (found.as_str().chars().next(), found.as_str().chars().last());
        // Two elements side by side may run together, as in "StatusPaid".
        let is_in_word = before.chars().last().zip(first).is_some_and(|(a, b)| {
            (a.is_uppercase() && b.is_uppercase())
                || ((a.is_uppercase() || a.is_lowercase()) && b.is_lowercase())
        });
        let is_in_number = (is_digit(first)
            && is_digit(before.strip_suffix(['.', ',']).unwrap_or(before).chars().last()))
            || (is_digit(last) && is_digit(after.strip_prefix(['.', ',']).unwrap_or(after).chars().next()));
        !found.is_empty() && !is_in_word && !is_in_number
    };
    pattern.find_iter(text).any(is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_seen_in_any_case_but_not_inside_a_longer_number() {
        assert!(shows("Your  ORDER is placed.", "order is\nplaced") && shows("11 items, 1 item", "1 item"));
        assert!(shows("Total $14.", "$14") && shows("We don’t know", "don't"));
        assert!(!shows("11 items", "1 item") && !shows("Total $14.40", "$14") && !shows("a", " "));
        assert!(
            shows("StatusPaid", "paid") && shows("订单已支付", "已支付") && !shows("Unpaid, UNPAID", "Paid")
        );
    }

    #[test]
    fn an_option_is_found_by_its_exact_text_or_as_the_only_one_alike() {
        let choice = |text: &str| crate::page::Choice { text: text.into(), ..Default::default() };
        let select =
            Control { options: ["A+", "A-", "Red!", "red", "Blue"].map(choice).into(), ..Control::default() };
        let found = ["a+", "red", "blue", "RED", "Green"].map(|text| find_option(&select, text).ok());
        assert_eq!(found, [Some(0), Some(3), Some(4), None, None]);
    }
}

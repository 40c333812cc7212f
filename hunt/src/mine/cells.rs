//! Turns the cells that trials have written into templates, which later episodes' cells must read as.

use domgym_check::outcome::{ANY, TODAY, Values, present_dates};
use domgym_env::template::{Syntax, literal, names};
use itertools::Itertools;
use regex::{Captures, regex};

use super::place::variable;

const DAY: f64 = 86_400.0;
/// With less text than this around its wildcards, a template may fit by chance.
const LEAST_TEXT: usize = 8;

/// `cell` with placeholders for the `fresh` values, and for whatever depends on the clock and was not `chosen`.
pub fn template(cell: &str, fresh: &Values, chosen: &Values) -> String {
    // A digest stands for what is no text, such as a search index, and nothing tells whether that holds the time.
    if regex!("^bytes[0-9a-f]{16}$").is_match(cell) {
        return variable(ANY);
    }
    let text = fresh.iter().fold(literal(cell), |text, (name, value)| text.replace(value, &variable(name)));
    let (dates, now) = (present_dates(), jiff::Timestamp::now().as_second() as f64);
    let stamps = regex!(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ]([0-9]{2}:[0-9]{2})(:[0-9]{2})?(\.[0-9]+)?)?");
    let has_chosen_date = chosen.values().any(|value| regex!(r"\b(19|20)[0-9]{2}\b").is_match(value));
    let text = stamps.replace_all(&text, |found: &Captures| {
        let is_zero =
            |group| found.get(group).is_none_or(|it| !it.as_str().contains(|c| ('1'..='9').contains(&c)));
        match (dates.iter().any(|date| *date == found[1]), is_zero(2), is_zero(3) && is_zero(4)) {
            (true, true, true) => variable(TODAY) + &found[0][found[1].len()..],
            // A person types no seconds. A date that nobody has typed may be so many days from today.
            (false, _, true) if has_chosen_date => found[0].to_owned(),
            _ => variable(ANY),
        }
    });
    let text = regex!(r"\b[0-9]{8,19}(\.[0-9]+)?\b").replace_all(&text, |found: &Captures| {
        let number: f64 = found[0].parse().unwrap_or_default();
        let is_recent = |seconds: f64| {
            (seconds - now).abs() < 2.0 * DAY
                || ((seconds - now).abs() < 400.0 * DAY && seconds % 60.0 != 0.0)
        };
        let is_time = [1.0, 1e3, 1e6, 1e9].iter().any(|unit| is_recent(number / unit))
            || dates.iter().any(|date| found[0].starts_with(&date.replace('-', "")));
        if is_time { variable(ANY) } else { found[0].to_owned() }
    });
    let text = regex!(r"([0-9][T ])?\b[0-9]{1,2}(:[0-9]{2}){1,2}(\.[0-9]+)?").replace_all(
        &text,
        |found: &Captures| {
            let is_chosen = chosen.values().any(|value| value.contains(':') && found[0].starts_with(value));
            if is_chosen || found.get(1).is_some() || found[0].starts_with("00:00") {
                found[0].to_owned()
            } else {
                variable(ANY)
            }
        },
    );
    // Any other way of writing a date of this year may be today's.
    let has_year = regex!(r"\b[0-9]{4}\b")
        .find_iter(&stamps.replace_all(&text, ""))
        .any(|it| dates[0].starts_with(it.as_str()));
    if has_year { loosened(&text) } else { text.into_owned() }
}

/// A template that both of these fit.
pub fn merged(one: String, other: String) -> String {
    if one == other {
        return one;
    }
    let [left, right] = [&one, &other].map(|text| {
        regex!(r"(?s)\$\$\{|\$\{\w+\}|[\w-]+|.").find_iter(text).map(|it| it.as_str()).collect_vec()
    });
    let text = if left.len() == right.len() {
        left.iter().zip(&right).map(|(a, b)| if a == b { (*a).to_owned() } else { variable(ANY) }).collect()
    } else {
        let head = left.iter().zip(&right).take_while(|(a, b)| a == b).count();
        let tail =
            left[head..].iter().rev().zip(right[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let [own, others] =
            [&left, &right].map(|tokens| loosened(&tokens[head..tokens.len() - tail].concat()));
        let middle = if own == others { own } else { variable(ANY) };
        [left[..head].concat(), middle, left[left.len() - tail..].concat()].concat()
    };
    let text = regex!(r"(\$\{any\}\W?)+\$\{any\}").replace_all(&text, "$${any}");
    let is_bare = !has_variable(&text) && text.replace(&variable(ANY), "").chars().count() < LEAST_TEXT;
    if is_bare { variable(ANY) } else { text.into_owned() }
}

/// Whether `template` depends on an episode's values.
pub fn has_variable(template: &str) -> bool {
    variables(template).next().is_some()
}

pub fn variables(template: &str) -> impl Iterator<Item = &str> {
    names(template, Syntax::Scenario).filter(|name| ![ANY, TODAY].contains(name))
}

/// Only the variables of `template`, with any text around them.
fn loosened(template: &str) -> String {
    variables(template).fold(variable(ANY), |text, name| text + &variable(name) + &variable(ANY))
}

#[cfg(test)]
mod tests {
    use domgym_check::outcome::reads_as;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn fresh_values_and_the_clock_become_placeholders() {
        let (fresh, [today, ..]) = (Values::from([("title".into(), "testabc".into())]), present_dates());
        let now = jiff::Timestamp::now().as_microsecond();
        for (cell, expected) in [
            ("<p>testabc</p> ${x}".into(), "<p>${title}</p> $${x}"),
            (format!("{today} 00:00:00"), "${today} 00:00:00"),
            (format!("{today}T09:30:00Z"), "${any}Z"),
            ("2001-02-03 04:05:06.7".into(), "${any}"),
            ("09:02:00".into(), "${any}"),
            ("bytes09bf14cad60da3c4".into(), "${any}"),
            ("2001-02-03".into(), "${any}"),
            (format!("{now} 12345678901"), "${any} 12345678901"),
            (format!("testabc, 3 May {}", &today[..4]), "${any}${title}${any}"),
        ] {
            assert_eq!(template(&cell, &fresh, &Values::new()), expected);
        }
        let chosen = Values::from([("due".into(), "3/2/2001".into())]);
        assert_eq!(template("2001-02-03 04:05:00", &fresh, &chosen), "2001-02-03 04:05:00");
    }

    #[test]
    fn merging_keeps_what_stands_around_a_variable() {
        let merge = |a: &str, b: &str| merged(a.into(), b.into());
        assert_eq!(merge("<p key=a1>${x}</p>", "<p key=b2>${x}</p>"), "<p key=${any}>${x}</p>");
        assert_eq!(merge("a.b: ${x}!", "c: ${x}!"), "${any}: ${x}!");
        assert_eq!(merge("ab:cd", "ef:gh"), "${any}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_cell_reads_as_the_merged_template(cells in prop::collection::vec("(testx|[ab1 .:é-]){0,10}", 1..4)) {
            let fresh = Values::from([("v".into(), "testx".into())]);
            let all = cells.iter().map(|cell| template(cell, &fresh, &fresh)).reduce(merged).unwrap();
            prop_assert!(cells.iter().all(|cell| reads_as(cell, &all, &fresh)), "{}", all);
        }
    }
}

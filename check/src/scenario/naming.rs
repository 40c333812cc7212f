//! Finds the control that a person would mean by a name. It never guesses between two.

use domgym_env::text::quote;
use domgym_env::{Closeness, Control, Env, Flag, Page, Role};
use regex::{Match, Regex};
use serde::{Deserialize, Serialize};

use super::describing;
use super::step::{Deed, Name};
use crate::assertions::{Escape, Facts, Template};

const MOST_LISTED: usize = 8;
const NEAREST: usize = 3;
/// In CSS pixels: as far as a longer word beside it may push a control.
const SAME_PLACE: f32 = 24.0;

/// What a name comes to on a page.
#[derive(Debug, Clone, PartialEq)]
pub enum Meaning {
    /// The index of the control.
    One(usize, Closeness),
    Several(String),
    Nothing(String),
}

/// A control's text and place, by which a later run knows it again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub role: Role,
    name: String,
    path: String,
    /// In the document.
    corner: [f32; 2],
}

impl Place {
    pub fn of(page: &Page, index: usize) -> Self {
        let Control { role, name, path, rect, .. } = &page.controls[index];
        Self {
            role: *role,
            name: name.clone(),
            path: path.clone(),
            corner: [rect[0], rect[1] + page.scroll.top],
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let is_near = self.corner.iter().zip(other.corner).all(|(a, b)| (a - b).abs() <= SAME_PLACE);
        is_near && (self.role, &self.name, &self.path) == (other.role, &other.name, &other.path)
    }
}

/// Whether `deed` can be done to a control of this role at all, and whether that is the usual kind.
fn suits(deed: &Deed, role: Role) -> Option<bool> {
    match (deed, role) {
        (_, Role::Pane) => None,
        (Deed::Type(..), role) => (role == Role::Textbox).then_some(true),
        (Deed::Select(..), Role::Select) | (Deed::Press(..), Role::Textbox) => Some(true),
        (Deed::Select(..), Role::Textbox | Role::Button | Role::Clickable) | (Deed::Press(..), _) => {
            Some(false)
        }
        (Deed::Select(..), _) => None,
        (_, role) => Some(!matches!(role, Role::Textbox | Role::Select | Role::Clickable)),
    }
}

pub async fn find(
    env: &mut Env,
    page: &Page,
    deed: &Deed,
    name: &Name,
    facts: &Facts,
) -> domgym_env::Result<Meaning> {
    if let Some(id) = name.id {
        let index =
            page.controls.iter().position(|control| control.id == id && suits(deed, control.role).is_some());
        let gone = || Meaning::Nothing("that control is not on the page, or does not take this".into());
        return Ok(index.map_or_else(gone, |index| Meaning::One(index, Closeness::Whole)));
    }
    let (unmasked, filled) =
        (env.session().unmasked_page().clone(), |text: &Template| text.fill(facts, Escape::Plain));
    let (wanted, mut near) = match (filled(&name.name), name.near.as_ref().map(filled).transpose()) {
        (Ok(wanted), Ok(near)) => (wanted, near),
        (Err(why), _) | (_, Err(why)) => return Ok(Meaning::Nothing(why)),
    };
    let suitable = |control: &Control| {
        suits(deed, control.role).filter(|_| name.role.is_none_or(|role| role == control.role))
    };
    let closeness = |control: &Control| {
        if name.name.source().is_empty() {
            Some(Closeness::Whole)
        } else {
            control.closeness(&wanted).filter(|_| !wanted.trim().is_empty())
        }
    };
    let rank = |(index, control): (usize, &Control)| Some((index, (closeness(control)?, suitable(control)?)));
    let mut ranked: Vec<_> = unmasked.controls.iter().enumerate().filter_map(rank).collect();
    if ranked.is_empty() && name.is_description {
        let fit = |(index, control)| Some((index, describing::fit(&wanted, control)?, suitable(control)?));
        let fits: Vec<_> = page.controls.iter().enumerate().filter_map(fit).collect();
        if let Some((_, best, _)) = fits.iter().max_by_key(|(_, fit, _)| fit.score) {
            let equals = fits.iter().filter(|(_, fit, _)| fit.score == best.score);
            ranked = equals.map(|(index, _, is_usual)| (*index, (Closeness::Part, *is_usual))).collect();
            near = near.or(Some(best.rest.clone()).filter(|rest| !rest.is_empty()));
        }
    }
    if ranked.is_empty() {
        let others = page.controls.iter().filter(|control| suitable(control).is_some());
        return Ok(Meaning::Nothing(format!(
            "nothing is named {}{}",
            quote(&wanted),
            nearest(&wanted, others)
        )));
    }
    // Where some control has the whole name, one that has it only in part is not meant, however near.
    let best = ranked.iter().map(|(_, (closeness, _))| *closeness).max().unwrap_or(Closeness::Whole);
    ranked.retain(|(_, (closeness, _))| *closeness == best);
    if let Some(near) = &near {
        let indices: Vec<_> = ranked.iter().map(|(index, _)| *index).collect();
        let controls: Vec<_> = indices.iter().map(|index| &page.controls[*index]).collect();
        let distances = env.session_mut().dom().distances(&controls, near).await?;
        let Some(least) = distances.iter().flatten().min() else {
            return Ok(Meaning::Nothing(format!(
                "none of these is near {}: {}",
                quote(near),
                list(page, &indices)
            )));
        };
        ranked = ranked
            .into_iter()
            .zip(&distances)
            .filter(|(_, it)| **it == Some(*least))
            .map(|(it, _)| it)
            .collect();
    }
    let mut indices: Vec<_> = ranked.iter().map(|(index, _)| *index).collect();
    narrow(page, &mut indices, &wanted, name.nth.is_some(), |control| suitable(control) == Some(true));
    Ok(match (name.nth, &indices[..]) {
        (Some(nth), _) => match indices.get(nth.get() - 1) {
            Some(index) => Meaning::One(*index, best),
            None => Meaning::Nothing(format!("there is no number {nth} among {}", list(page, &indices))),
        },
        (None, [only]) => Meaning::One(*only, best),
        (None, _) => Meaning::Several(format!(
            "{} could mean any of {}; add `near`, `role` or `nth`",
            quote(&wanted),
            list(page, &indices)
        )),
    })
}

/// Leaves out the namesakes that nobody would mean.
fn narrow(
    page: &Page,
    indices: &mut Vec<usize>,
    wanted: &str,
    is_counted: bool,
    is_usual: impl Fn(&Control) -> bool,
) {
    let mut prefer = |is_better: &dyn Fn(&Control) -> bool| {
        if indices.iter().any(|index| is_better(&page.controls[*index])) {
            indices.retain(|index| is_better(&page.controls[*index]));
        }
    };
    let overlay = |control: &Control| control.overlay.and_then(|index| page.overlays.get(index));
    prefer(&|control| overlay(control).is_none_or(|overlay| overlay.invited));
    prefer(&|control| overlay(control).is_some_and(|overlay| overlay.modal) && !control.is(Flag::Covered));
    prefer(&is_usual);
    if is_counted {
        return;
    }
    prefer(&|control| control.name == wanted.trim());
    prefer(&|control| !control.is(Flag::Disabled));
    // A banner that happens to hide one of two twins does not make the other the right one.
    prefer(&|control| !page.overlays.is_empty() || !control.is(Flag::Covered));
    let address = |index: &usize| {
        page.controls[*index].href.as_ref().filter(|href| {
            page.controls[*index].role == Role::Link
                && href.starts_with("http")
                && !href.ends_with('#')
                && **href != page.url
        })
    };
    if address(&indices[0]).is_some() && indices.iter().all(|index| address(index) == address(&indices[0])) {
        *indices = vec![*indices.iter().find(|index| page.controls[**index].usable()).unwrap_or(&indices[0])];
    }
}

fn list(page: &Page, indices: &[usize]) -> String {
    let one = |index: &usize| match &page.controls[*index] {
        control if control.name.is_empty() || control.context.is_empty() => control.to_string(),
        control => format!("{control} near {}", quote(&control.context)),
    };
    let more = indices.len().checked_sub(MOST_LISTED + 1).map(|more| format!("and {} more", more + 1));
    indices.iter().take(MOST_LISTED).map(one).chain(more).collect::<Vec<_>>().join(", ")
}

fn nearest<'a>(wanted: &str, controls: impl Iterator<Item = &'a Control>) -> String {
    let likeness = |control: &Control| {
        let (a, b) = (wanted.to_lowercase(), control.name.to_lowercase());
        strsim::sorensen_dice(&a, &b) + strsim::normalized_levenshtein(&a, &b)
    };
    let mut scored: Vec<_> = controls.map(|control| (likeness(control), control.to_string())).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    scored.dedup_by(|a, b| a.1 == b.1);
    let names: Vec<_> = scored.into_iter().take(NEAREST).map(|(_, name)| name).collect();
    if names.is_empty() {
        ", and the page has no control of that kind".into()
    } else {
        format!("; the nearest are {}", names.join(", "))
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
}

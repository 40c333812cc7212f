//! Finds a recorded control again, after a reload, new generated ids or a small redesign.

use serde::{Deserialize, Serialize};

use crate::address::local_part;
use crate::page::{Control, ControlId, Page, Role};
use crate::text::{fold_variable_parts, printable, quote, words};

/// Of 1 for a control that is the same in every feature.
const GOOD_ENOUGH: f32 = 0.55;
/// Candidates closer than this are equally good.
const TIE: f32 = 0.01;
const LONGEST_ADDRESS: usize = 80;

/// The features by which a control is found again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Target {
    /// Its identity when it was recorded.
    #[schemars(with = "u32")]
    pub id: ControlId,
    /// Its role.
    pub role: Role,
    /// Its name.
    pub name: String,
    /// The text close by.
    pub context: String,
    /// Its place in the tree.
    pub path: String,
    /// Its box in the document: `[x, y, width, height]`.
    pub rect: [f32; 4],
    /// The names of the controls before and after it.
    pub neighbours: [String; 2],
    /// Whether no other control had its name.
    #[serde(default)]
    #[schemars(!default)]
    pub unique: bool,
}

impl Target {
    /// The features of control `index` of `page`.
    pub(crate) fn of(page: &Page, index: usize) -> Self {
        let namesakes = page.controls.iter().filter(|other| other.name == page.controls[index].name);
        Self { unique: namesakes.count() == 1, ..Self::candidate(page, index) }
    }

    fn candidate(page: &Page, index: usize) -> Self {
        let control = &page.controls[index];
        let name_of = |index: Option<usize>| page.controls.get(index?).map(|other| other.name.clone());
        let [x, y, width, height] = control.rect;
        Self {
            id: control.id,
            role: control.role,
            name: control.name.clone(),
            context: control.context.clone(),
            path: control.path.clone(),
            rect: [x, y + page.scroll.top, width, height],
            neighbours: [index.checked_sub(1), Some(index + 1)]
                .map(|index| name_of(index).unwrap_or_default()),
            unique: false,
        }
    }

    /// The index of the control on `page` that this one has become. The error says why there is none,
    /// or lists the candidates that are equally good.
    pub fn locate(&self, page: &Page) -> Result<usize, String> {
        let mut ranked: Vec<(f32, usize)> = (0..page.controls.len())
            .map(|index| (self.likeness(&Self::candidate(page, index)), index))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A control with the very name goes before one that is only like it, and has moved into its place.
        let is_exact =
            |index: usize| (page.controls[index].role, &page.controls[index].name) == (self.role, &self.name);
        let best = ranked.first().map_or(0.0, |(score, _)| *score);
        let least = if self.unique { GOOD_ENOUGH } else { GOOD_ENOUGH.max(best - TIE) };
        if ranked.iter().any(|(score, index)| *score >= least && is_exact(*index)) {
            ranked.retain(|(_, index)| is_exact(*index));
        }
        let wanted = format!("{} {}", self.role.name(), quote(&self.name));
        let show = |index: usize| describe_place(&page.controls[index]);
        match ranked[..] {
            [] => Err(format!("{wanted} is not on the page, which has no controls")),
            [(best, index), ..] if best < GOOD_ENOUGH => {
                Err(format!("{wanted} is not on the page; the nearest is {}", show(index)))
            }
            [(best, first), (next, second), ..] if best - next < TIE => {
                Err(format!("{wanted} is ambiguous: {} and {} fit equally well", show(first), show(second)))
            }
            [(_, index), ..] => Ok(index),
        }
    }

    fn likeness(&self, other: &Self) -> f32 {
        let name = text_likeness(&self.name, &other.name);
        let neighbours =
            self.neighbours.iter().zip(&other.neighbours).map(|(a, b)| text_likeness(a, b) / 2.0);
        let [x, y, width, height] = self.rect;
        let [other_x, other_y, other_width, other_height] = other.rect;
        let nearness = |distance: f32, scale: f32| scale / (scale + distance);
        let rest = 0.18 * text_likeness(&self.context, &other.context)
            + 0.12 * path_likeness(&self.path, &other.path)
            + 0.10 * neighbours.sum::<f32>()
            + 0.06 * nearness((x - other_x).hypot(y - other_y), 40.0)
            + 0.04 * nearness((width - other_width).abs() + (height - other_height).abs(), 20.0);
        // The same place with another name or role is another control: "Delete" is not "Save" moved.
        let agreement = if self.role == other.role { 1.0 } else { 0.75 };
        agreement * (0.5 * name + rest)
    }
}

impl Page {
    /// Control `index` in words that fit no other: with its row, its address or its number if it has namesakes.
    pub fn describe(&self, index: usize) -> String {
        let control = &self.controls[index];
        let reads_alike = |other: &&Control| {
            (other.role, &other.name) == (control.role, &control.name)
                && (!control.name.is_empty()
                    || control.context.is_empty()
                    || other.context == control.context)
        };
        let count = |is_alike: &dyn Fn(&Control) -> bool| {
            self.controls.iter().filter(reads_alike).filter(|other| is_alike(other)).count()
        };
        fn address(link: &Control) -> Option<&str> {
            link.href
                .as_deref()
                .filter(|href| link.role == Role::Link && href.starts_with("http"))
                .map(local_part)
        }
        // The text around two controls that stand side by side is the same, or holds that of the other.
        let shares_row = |other: &Control| other.context.contains(&control.context);
        match address(control) {
            _ if count(&|_| true) == 1 => control.to_string(),
            _ if !control.name.is_empty() && count(&shares_row) == 1 => {
                format!("{control} near {}", quote(&control.context))
            }
            Some(own) if own.len() <= LONGEST_ADDRESS && count(&|other| address(other) == Some(own)) == 1 => {
                format!("{control} to {}", printable(own))
            }
            _ => format!("{control} number {}", self.controls[..=index].iter().filter(reads_alike).count()),
        }
    }
}

/// 1 for the same text, nearly that if only numbers differ, and else the share of common words.
fn text_likeness(a: &str, b: &str) -> f32 {
    if a == b {
        return 1.0;
    }
    if fold_variable_parts(a) == fold_variable_parts(b) {
        return 0.8;
    }
    let (a, b) = (words(a), words(b));
    let common = a.iter().filter(|word| b.contains(word)).count().min(b.len());
    0.9 * 2.0 * common as f32 / (a.len() + b.len()).max(1) as f32
}

fn path_likeness(a: &str, b: &str) -> f32 {
    let (a, b): (Vec<_>, Vec<_>) = (a.split('>').collect(), b.split('>').collect());
    1.0 - strsim::generic_levenshtein(&a, &b) as f32 / a.len().max(b.len()) as f32
}

fn describe_place(control: &Control) -> String {
    format!("{control} at {}, {}", control.rect[0], control.rect[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Buttons, each as name, context, path and top edge.
    fn page(buttons: &[(&str, &str, &str, f32)]) -> Page {
        let button = |&(name, context, path, y): &(&str, &str, &str, f32)| Control {
            role: Role::Button,
            name: name.into(),
            context: context.into(),
            path: path.into(),
            rect: [10.0, y, 80.0, 20.0],
            ..Control::default()
        };
        Page { controls: buttons.iter().map(button).collect(), ..Page::default() }
    }

    #[test]
    fn a_control_is_found_after_a_redesign() {
        let target =
            Target::of(&page(&[("Help", "", "div>button", 0.0), ("Save", "", "form>button", 50.0)]), 1);
        let redesigned =
            page(&[("Save changes", "", "form>div>button", 90.0), ("Delete", "", "form>button", 50.0)]);
        assert_eq!(target.locate(&redesigned), Ok(0));
    }

    #[test]
    fn a_row_is_found_by_its_text_when_rows_move() {
        let rows =
            |first, second| page(&[("Edit", first, "li>button", 0.0), ("Edit", second, "li>button", 30.0)]);
        assert_eq!(Target::of(&rows("milk", "tea"), 1).locate(&rows("tea", "milk")), Ok(0));
    }

    #[test]
    fn another_control_in_the_same_place_is_not_taken_for_it() {
        let target = Target::of(&page(&[("Save", "", "form>button", 50.0)]), 0);
        let error = target.locate(&page(&[("Delete", "", "form>button", 50.0)])).unwrap_err();
        assert_eq!(error, "button \"Save\" is not on the page; the nearest is button \"Delete\" at 10, 50");
    }

    #[test]
    fn the_very_name_wins_over_a_like_one_in_its_old_place() {
        let versions =
            |first, second| page(&[(first, "", "li>button", 0.0), (second, "", "li>button", 200.0)]);
        let target = Target::of(&versions("Release 1", "Release 2"), 0);
        assert_eq!(target.locate(&versions("Release 2", "Release 1")), Ok(1));
    }

    #[test]
    fn a_description_fits_one_control() {
        let mut page = page(&[
            ("Save", "Note", "", 0.0),
            ("Edit", "milk", "", 0.0),
            ("Edit", "tea", "", 0.0),
            ("Edit", "tea", "", 0.0),
            ("New", "", "", 0.0),
            ("New", "", "", 0.0),
        ]);
        for (link, path) in page.controls[4..].iter_mut().zip(["issue", "user"]) {
            (link.role, link.href) = (Role::Link, Some(format!("http://a/{path}")));
        }
        assert_eq!(
            (0..6).map(|index| page.describe(index).replace('"', "")).collect::<Vec<_>>(),
            [
                "button Save",
                "button Edit near milk",
                "button Edit number 2",
                "button Edit number 3",
                "link New to /issue",
                "link New to /user"
            ]
        );
    }

    #[test]
    fn equally_good_candidates_are_reported_and_not_guessed_between() {
        let target = Target::of(&page(&[("Save", "", "form>button", 50.0)]), 0);
        let twins = page(&[("Save", "", "form>button", 0.0), ("Save", "", "form>button", 100.0)]);
        assert!(target.locate(&twins).unwrap_err().contains("is ambiguous"));
    }
}

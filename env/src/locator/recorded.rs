//! Finds a recorded control again, after a reload, new generated ids or a small redesign.

use crate::action::Target;
use crate::page::{Page, tags_in};
use crate::text::{fold_variable_parts, quote, words};

/// The least similarity that counts. A control that is the same in every feature has 1.
const GOOD_ENOUGH: f32 = 0.55;
/// Candidates closer than this are equally good.
const TIE: f32 = 0.01;

/// The index of the control on `page` that `target` has become. The error says why there is none,
/// or lists the candidates that are equally good.
pub(crate) fn find_recorded(target: &Target, page: &Page) -> Result<usize, String> {
    let mut ranked: Vec<(f32, usize)> = (0..page.controls.len())
        .map(|index| (similarity(target, &Target::candidate(page, index)), index))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A control with the very name goes before one that is only like it, and has moved into its place.
    let is_exact =
        |index: usize| (page.controls[index].role, &page.controls[index].name) == (target.role, &target.name);
    let best = ranked.first().map_or(0.0, |(score, _)| *score);
    let least = if target.unique { GOOD_ENOUGH } else { GOOD_ENOUGH.max(best - TIE) };
    if ranked.iter().any(|(score, index)| *score >= least && is_exact(*index)) {
        ranked.retain(|(_, index)| is_exact(*index));
    }
    // An earlier replay's record differs from ours in nothing but its tag, and may be where ours was.
    if let Some(tag) = tags_in(&target.context).next() {
        let is_ours = |(score, index): &(f32, usize)| {
            *score >= GOOD_ENOUGH
                && is_exact(*index)
                && tags_in(&page.controls[*index].context).any(|it| it == tag)
        };
        if ranked.iter().any(is_ours) {
            ranked.retain(is_ours);
        }
    }
    let wanted = format!("{} {}", target.role.name(), quote(&target.name));
    let show = |index: usize| {
        let control = &page.controls[index];
        format!("{control} at {}, {}", control.rect[0], control.rect[1])
    };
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

fn similarity(target: &Target, other: &Target) -> f32 {
    let name = text_similarity(&target.name, &other.name);
    let neighbours =
        target.neighbours.iter().zip(&other.neighbours).map(|(a, b)| text_similarity(a, b) / 2.0);
    let [x, y, width, height] = target.rect;
    let [other_x, other_y, other_width, other_height] = other.rect;
    let nearness = |distance: f32, scale: f32| scale / (scale + distance);
    let rest = 0.18 * text_similarity(&target.context, &other.context)
        + 0.12 * path_similarity(&target.path, &other.path)
        + 0.10 * neighbours.sum::<f32>()
        + 0.06 * nearness((x - other_x).hypot(y - other_y), 40.0)
        + 0.04 * nearness((width - other_width).abs() + (height - other_height).abs(), 20.0);
    // The same place with another name or role is another control: "Delete" is not "Save" moved.
    let agreement = if target.role == other.role { 1.0 } else { 0.75 };
    agreement * (0.5 * name + rest)
}

/// 1 for the same text, nearly that if only numbers differ, and else the share of common words.
fn text_similarity(a: &str, b: &str) -> f32 {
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

fn path_similarity(a: &str, b: &str) -> f32 {
    let (a, b): (Vec<_>, Vec<_>) = (a.split('>').collect(), b.split('>').collect());
    1.0 - strsim::generic_levenshtein(&a, &b) as f32 / a.len().max(b.len()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::page_of_buttons as page;

    #[test]
    fn a_control_is_found_after_a_redesign() {
        let target =
            Target::of(&page(&[("Help", "", "div>button", 0.0), ("Save", "", "form>button", 50.0)]), 1);
        let redesigned =
            page(&[("Save changes", "", "form>div>button", 90.0), ("Delete", "", "form>button", 50.0)]);
        assert_eq!(find_recorded(&target, &redesigned), Ok(0));
    }

    #[test]
    fn a_row_is_found_by_its_text_when_rows_move() {
        let rows =
            |first, second| page(&[("Edit", first, "li>button", 0.0), ("Edit", second, "li>button", 30.0)]);
        assert_eq!(find_recorded(&Target::of(&rows("milk", "tea"), 1), &rows("tea", "milk")), Ok(0));
    }

    #[test]
    fn a_row_is_known_by_its_tag_however_alike_the_one_in_its_place() {
        let [ours, other] = ["Zqbababa", "Zqdododo"].map(|tag| format!("{tag} with a good many more words"));
        let target = Target::of(&page(&[("Edit", &ours, "li>button", 0.0)]), 0);
        let later = page(&[("Edit", &other, "li>button", 0.0), ("Edit", &ours, "li>button", 300.0)]);
        assert_eq!(find_recorded(&target, &later), Ok(1));
    }

    #[test]
    fn another_control_in_the_same_place_is_not_taken_for_it() {
        let target = Target::of(&page(&[("Save", "", "form>button", 50.0)]), 0);
        let error = find_recorded(&target, &page(&[("Delete", "", "form>button", 50.0)])).unwrap_err();
        assert_eq!(error, "button \"Save\" is not on the page; the nearest is button \"Delete\" at 10, 50");
    }

    #[test]
    fn the_very_name_wins_over_a_like_one_in_its_old_place() {
        let versions =
            |first, second| page(&[(first, "", "li>button", 0.0), (second, "", "li>button", 200.0)]);
        let target = Target::of(&versions("Release 1", "Release 2"), 0);
        assert_eq!(find_recorded(&target, &versions("Release 2", "Release 1")), Ok(1));
    }

    #[test]
    fn equally_good_candidates_are_reported_and_not_guessed_between() {
        let target = Target::of(&page(&[("Save", "", "form>button", 50.0)]), 0);
        let twins = page(&[("Save", "", "form>button", 0.0), ("Save", "", "form>button", 100.0)]);
        assert!(find_recorded(&target, &twins).unwrap_err().contains("is ambiguous"));
    }
}

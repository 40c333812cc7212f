//! Picks the one control that a [`Locator`] means, or says why there is none.

use itertools::Itertools;

use super::name::{Closeness, closeness};
use super::{Locator, description};
use crate::action::{Interaction, Verb};
use crate::page::{Control, Flag, Page, Role};
use crate::text::quote;

const MOST_LISTED: usize = 8;
const MOST_SUGGESTED: usize = 3;

/// Why a locator gives no control, in words for the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Miss {
    /// No control fits.
    #[error("{0}")]
    NotFound(String),
    /// Several fit equally well.
    #[error("{0}")]
    Ambiguous(String),
}

/// The controls whose names match a locator best. There is at least one.
pub(crate) struct Candidates<'a> {
    page: &'a Page,
    interaction: &'a Interaction<Locator>,
    locator: &'a Locator,
    indices: Vec<usize>,
    closeness: Closeness,
    /// The locator's `near`, or the words of a description that are not in the control's name.
    pub near: Option<String>,
}

impl<'a> Candidates<'a> {
    /// Names are compared with those of `unmasked`, which is `page` with its secrets. Messages quote only `page`.
    /// `selected` says of each control whether the locator's `css` matches it.
    pub fn new(
        page: &'a Page,
        unmasked: &Page,
        interaction: &'a Interaction<Locator>,
        selected: Option<&[bool]>,
    ) -> Result<Self, Miss> {
        let locator = interaction.control().ok_or(Miss::NotFound("it names no control".into()))?;
        let mut found =
            Self { page, interaction, locator, indices: Vec::new(), closeness: Closeness::Whole, near: None };
        let suitable = |(index, control): &(usize, &Control)| {
            selected.is_none_or(|selected| selected.get(*index) == Some(&true))
                && suits(interaction, control.role).is_some()
                && locator.role.is_none_or(|role| role == control.role)
        };
        let controls = || page.controls.iter().enumerate().filter(suitable);
        if let Some(id) = locator.id {
            let gone = Miss::NotFound("that control is not on the page, or does not take this".into());
            found.indices.push(controls().find(|(_, control)| control.id == id).ok_or(gone)?.0);
            return Ok(found);
        }
        let name = locator.name();
        let by_name = |(index, control)| match locator.name {
            None => Some((index, Closeness::Whole)),
            // A variable that turned out empty must not match the controls that have no name.
            Some(_) => Some((index, closeness(control, name).filter(|_| !name.trim().is_empty())?)),
        };
        let by_description = |(index, control)| Some((index, description::fit(name, control)?));
        found.near.clone_from(&locator.near);
        // If some control has the whole name, one that has only a part of it is not meant, however near it is.
        let named = unmasked.controls.iter().enumerate().filter(suitable).filter_map(by_name);
        let named = named.max_set_by_key(|(_, closeness)| *closeness);
        if let Some((_, closeness)) = named.first() {
            (found.closeness, found.indices) = (*closeness, named.iter().map(|(index, _)| *index).collect());
            return Ok(found);
        }
        if let Some(selector) = locator.css.as_deref().filter(|_| controls().next().is_none()) {
            return Err(Miss::NotFound(format!("no control that takes this matches {}", quote(selector))));
        }
        let described = controls().filter(|_| locator.is_description).filter_map(by_description);
        let described = described.max_set_by_key(|(_, fit)| fit.score);
        let Some((_, fit)) = described.last() else {
            let advice = suggestions(name, controls().map(|(_, control)| control));
            return Err(Miss::NotFound(format!("nothing is named {}{advice}", quote(name))));
        };
        found.near = found.near.or(Some(fit.rest.clone()).filter(|rest| !rest.is_empty()));
        let indices = described.iter().map(|(index, _)| *index).collect();
        Ok(Self { indices, closeness: Closeness::Part, ..found })
    }

    pub fn controls(&self) -> Vec<&'a Control> {
        self.indices.iter().map(|index| &self.page.controls[*index]).collect()
    }

    /// Keeps those that are closest to the text [`near`](Self::near), given the distance of each from it.
    pub fn keep_nearest(&mut self, distances: &[Option<u32>]) -> Result<(), Miss> {
        let measured = self.indices.iter().zip(distances).filter_map(|(index, it)| Some((*index, (*it)?)));
        let nearest = measured.min_set_by_key(|(_, distance)| *distance);
        if nearest.is_empty() {
            let near = quote(self.near.as_deref().unwrap_or_default());
            return Err(Miss::NotFound(format!("none of these is near {near}: {}", self.list())));
        }
        self.indices = nearest.into_iter().map(|(index, _)| index).collect();
        Ok(())
    }

    /// The index of the only one that a person could mean, and how well its name matches.
    pub fn choose(mut self) -> Result<(usize, Closeness), Miss> {
        let (page, name) = (self.page, self.locator.name());
        let rank = |index: &usize| {
            let control = &page.controls[*index];
            let overlay = control.overlay.and_then(|index| page.overlays.get(index));
            // `nth` counts disabled and covered controls too.
            let state = self.locator.nth.is_none().then(|| {
                // A banner that happens to hide one of two twins does not make the other the right one.
                let is_reachable = !page.overlays.is_empty() || !control.is(Flag::Covered);
                (control.name == name.trim(), !control.is(Flag::Disabled), is_reachable)
            });
            let is_in_popup = overlay.is_some_and(|overlay| !overlay.invited);
            let is_in_dialog = overlay.is_some_and(|overlay| overlay.modal) && !control.is(Flag::Covered);
            (!is_in_popup, is_in_dialog, suits(self.interaction, control.role), state)
        };
        self.indices = self.indices.iter().copied().max_set_by_key(rank);
        let index = match (self.locator.nth, &self.indices[..]) {
            (Some(nth), all) => *all
                .get(nth.get() - 1)
                .ok_or_else(|| Miss::NotFound(format!("there is no number {nth} among {}", self.list())))?,
            (None, [only]) => *only,
            (None, all) if self.are_links_to_one_page() => {
                *all.iter().find(|index| page.controls[**index].usable()).unwrap_or(&all[0])
            }
            (None, _) => {
                let (name, list) = (quote(self.locator.css.as_deref().unwrap_or(name)), self.list());
                return Err(Miss::Ambiguous(format!(
                    "{name} could mean any of {list}; add `near`, `role` or `nth`"
                )));
            }
        };
        Ok((index, self.closeness))
    }

    /// A link to `#` or to the page itself runs a script, which may differ for each.
    fn are_links_to_one_page(&self) -> bool {
        let leads_away =
            |href: &String| href.starts_with("http") && !href.ends_with('#') && *href != self.page.url;
        let links = self.controls();
        links[0].href.as_ref().is_some_and(leads_away)
            && links.iter().all(|link| link.role == Role::Link && link.href == links[0].href)
    }

    fn list(&self) -> String {
        let one = |control: &Control| match control.name.is_empty() || control.context.is_empty() {
            true => control.to_string(),
            false => format!("{control} near {}", quote(&control.context)),
        };
        let count = self.indices.len();
        let more = (count > MOST_LISTED).then(|| format!("and {} more", count - MOST_LISTED));
        self.controls().into_iter().take(MOST_LISTED).map(one).chain(more).join(", ")
    }
}

/// The control of a login's step. A login page often has a link or a tab that reads like its button, and a
/// login has no `role` or `near` to tell them apart, so the form's submit button goes first.
pub(crate) fn find_in_login<'a>(page: &'a Page, step: &Interaction<Locator>) -> Result<&'a Control, String> {
    let name = step.control().map(Locator::name).unwrap_or_default();
    let suitable = |control: &&Control| match step {
        Interaction::On(_, Verb::Click | Verb::Hover) => control.role != Role::Textbox,
        Interaction::Select(..) => control.role == Role::Select,
        _ => control.role == Role::Textbox,
    };
    let usable: Vec<_> = page.controls.iter().filter(suitable).filter(|control| control.usable()).collect();
    let rank = |control: &&Control| {
        let closeness = closeness(control, name).min(Some(Closeness::Whole));
        (closeness, control.is(Flag::Submit), control.role == Role::Button, control.name == name)
    };
    let equals =
        usable.iter().copied().filter(|control| closeness(control, name).is_some()).max_set_by_key(rank);
    let list = |controls: &[&Control]| controls.iter().take(MOST_LISTED).join(", ");
    match equals[..] {
        [only] => Ok(only),
        [] if usable.is_empty() => Err(format!("the page has nothing like {}", quote(name))),
        [] => Err(format!("nothing is named {}; the page has {}", quote(name), list(&usable))),
        // Two links to one place are one choice.
        [first, ..] if first.role == Role::Link && equals.iter().all(|it| it.href == first.href) => Ok(first),
        _ => Err(format!("{} could mean any of {}", quote(name), list(&equals))),
    }
}

/// `None` if `interaction` cannot be done to a control of this role, and else whether that is its usual role.
fn suits(interaction: &Interaction<Locator>, role: Role) -> Option<bool> {
    match (interaction, role) {
        (Interaction::On(_, Verb::PaneDown | Verb::PaneUp), role) => (role == Role::Pane).then_some(true),
        (Interaction::Drag(..), Role::Pane) => Some(false),
        (_, Role::Pane) => None,
        (Interaction::Upload(..), Role::Textbox | Role::Select) => None,
        (Interaction::Upload(..), role) => Some(role == Role::File),
        (Interaction::On(_, Verb::Clear), role) => (role == Role::Textbox).then_some(true),
        (Interaction::Type(..), role) => (role == Role::Textbox).then_some(true),
        (Interaction::Select(..), Role::Select) => Some(true),
        (Interaction::Select(..), Role::Textbox | Role::Button | Role::Clickable) => Some(false),
        (Interaction::Select(..), _) => None,
        (Interaction::Keys(..) | Interaction::On(_, Verb::Enter), role) => Some(role == Role::Textbox),
        (_, role) => Some(!matches!(role, Role::Textbox | Role::Select | Role::Clickable)),
    }
}

fn suggestions<'a>(name: &str, controls: impl Iterator<Item = &'a Control>) -> String {
    let similarity = |control: &Control| {
        let (a, b) = (name.to_lowercase(), control.name.to_lowercase());
        strsim::sorensen_dice(&a, &b) + strsim::normalized_levenshtein(&a, &b)
    };
    let mut scored: Vec<_> = controls.map(|control| (similarity(control), control.to_string())).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    match scored.into_iter().map(|(_, name)| name).dedup().take(MOST_SUGGESTED).join(", ") {
        names if names.is_empty() => ", and the page has no control of that kind".into(),
        names => format!("; the nearest are {names}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::parse_yaml;

    fn page(controls: &str) -> Page {
        let overlays = "[{modal: true, invited: true}, {}]";
        parse_yaml(&format!("{{url: 'http://a/', overlays: {overlays}, controls: [{controls}]}}")).unwrap()
    }

    fn click(locator: Locator) -> Interaction<Locator> {
        Interaction::On(locator, Verb::Click)
    }

    fn find(controls: &str, locator: Locator) -> Result<usize, Miss> {
        let page = page(controls);
        Ok(Candidates::new(&page, &page, &click(locator), None)?.choose()?.0)
    }

    #[test]
    fn the_control_that_a_person_would_mean_goes_first() {
        for (worse, better) in [
            ("role: button, name: Save as", "role: link, name: Save"),
            ("role: button, name: SAVE", "role: button, name: Save"),
            ("role: textbox, name: Save", "role: button, name: Save"),
            ("role: button, name: Save, flags: [disabled]", "role: button, name: Save"),
            ("role: button, name: Save", "role: button, name: Save, overlay: 0"),
            ("role: button, name: Save, overlay: 1", "role: button, name: Save"),
        ] {
            assert_eq!(find(&format!("{{{worse}}}, {{{better}}}"), Locator::named("Save")), Ok(1), "{worse}");
        }
    }

    #[test]
    fn a_login_takes_the_submit_button_where_a_scenario_does_not_guess() {
        let controls = "{role: link, name: Log in}, {role: button, name: Log in, flags: [submit]}";
        assert!(matches!(find(controls, Locator::named("Log in")), Err(Miss::Ambiguous(_))));
        assert_eq!(find(controls, parse_yaml("{name: Log in, nth: 2}").unwrap()), Ok(1));
        assert_eq!(find(controls, parse_yaml("{role: link}").unwrap()), Ok(0));
        assert_eq!(
            find_in_login(&page(controls), &click(Locator::named("log in"))).unwrap().role,
            Role::Button
        );
    }

    #[test]
    fn links_are_one_choice_only_if_they_lead_to_one_other_page() {
        let twins =
            |href| find(&format!("{{role: link, name: A, href: '{href}'}}, ").repeat(2), Locator::named("A"));
        assert_eq!(
            ["http://a/b", "http://a/#", "http://a/"].map(|href| twins(href).ok()),
            [Some(0), None, None]
        );
    }

    #[test]
    fn a_name_that_came_out_empty_matches_nothing() {
        let empty = Locator { name: Some(String::new()), ..Locator::default() };
        assert!(matches!(find("{role: button}", empty), Err(Miss::NotFound(_))));
    }

    #[test]
    fn the_rest_of_a_description_picks_the_row() {
        let page = page("{role: button, name: Edit}, {role: button, name: Edit}");
        let step = click(Locator { is_description: true, ..Locator::named("the Edit button for milk") });
        let mut found = Candidates::new(&page, &page, &step, None).unwrap();
        assert_eq!(found.near.as_deref(), Some("milk"));
        assert!(found.keep_nearest(&[None, None]).is_err());
        found.keep_nearest(&[Some(90), Some(12)]).unwrap();
        assert_eq!(found.choose(), Ok((1, Closeness::Part)));
    }
}

//! The other way round: the plainest [`Locator`] that finds a given control.

use std::num::NonZeroUsize;

use itertools::{Itertools, chain, iproduct};
use serde::Deserialize;

use super::{Candidates, Locator};
use crate::action::Interaction;
use crate::page::{Control, Page, Role};

/// A control, and the page as it was when the control got input.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Subject {
    pub page: Page,
    pub index: usize,
    nears: Vec<Near>,
}

/// A text around the control, with the distance from it of each namesake, by the namesake's handle.
#[derive(Debug, Deserialize)]
struct Near {
    text: String,
    distances: Vec<(u32, Option<u32>)>,
}

impl Subject {
    pub fn of(page: Page, index: usize) -> Self {
        Self { page, index, nears: Vec::new() }
    }

    pub fn add_near(&mut self, text: &str, namesakes: &[&Control], distances: Vec<Option<u32>>) {
        let distances = namesakes.iter().map(|control| control.handle).zip(distances).collect();
        self.nears.push(Near { text: text.to_owned(), distances });
    }

    pub fn control(&self) -> &Control {
        &self.page.controls[self.index]
    }

    /// Adds those of another frame, which are near nothing in this one.
    pub fn add_controls(&mut self, controls: Vec<Control>, come_first: bool) {
        let at = if come_first { 0 } else { self.page.controls.len() };
        self.index += if come_first { controls.len() } else { 0 };
        let foreign =
            controls.into_iter().map(|control| Control { handle: u32::MAX, overlay: None, ..control });
        self.page.controls.splice(at..at, foreign);
    }

    /// `step` with a locator that gives this control, and has only texts that `may_show`. A number is the last resort.
    pub fn name(
        &self,
        step: &Interaction<()>,
        may_show: impl Fn(&str) -> bool,
    ) -> Option<Interaction<Locator>> {
        let control = self.control();
        let is_usable = |text: &&str| !text.trim().is_empty() && may_show(text);
        let own = Some(control.name.as_str()).filter(is_usable);
        let fields = control.field.iter().flat_map(|it| chain([it.placeholder.as_str()], it.key.split(' ')));
        let hints = chain(fields, control.aliases.iter().map(String::as_str)).filter(is_usable);
        let nears = self.nears.iter().map(|near| near.text.as_str()).filter(is_usable).collect_vec();
        let locator = |name: Option<&str>, near: Option<&str>, has_role: bool| Locator {
            near: near.map(str::to_owned),
            role: has_role.then_some(control.role),
            ..Locator::named(name.unwrap_or_default())
        };
        let by_name = iproduct!(own, chain([None], nears.iter().copied().map(Some)), [false, true])
            .map(|(name, near, has_role)| locator(Some(name), near, has_role));
        let by_hint = hints.map(|hint| locator(Some(hint), None, false));
        let by_role = chain(nears.iter().copied().map(Some), [None])
            .filter(|_| control.name.is_empty())
            .map(|near| locator(None, near, true));
        let numbers = (1..=self.page.controls.len()).filter_map(NonZeroUsize::new);
        let by_number = iproduct!(numbers, [own.is_none(), true])
            .map(|(nth, has_role)| Locator { nth: Some(nth), ..locator(own, None, has_role) });
        let steps =
            chain!(by_name, by_hint, by_role, by_number).map(|locator| step.map(|()| locator.clone()));
        steps.into_iter().find(|step| self.is_found_by(step))
    }

    fn is_found_by(&self, step: &Interaction<Locator>) -> bool {
        let Ok(mut candidates) = Candidates::new(&self.page, &self.page, step, None) else { return false };
        if let Some(near) = self.nears.iter().find(|near| candidates.near.as_ref() == Some(&near.text)) {
            let distance = |control: &Control| near.distances.iter().find(|(it, _)| *it == control.handle)?.1;
            let distances = candidates.controls().into_iter().map(distance).collect_vec();
            if candidates.keep_nearest(&distances).is_err() {
                return false;
            }
        }
        // The locator takes links to one page as one choice.
        let is_twin = |found: &Control| {
            step.control().is_some_and(|locator| locator.nth.is_none() && locator.name.is_some())
                && (found.role, self.control().role) == (Role::Link, Role::Link)
                && found.href == self.control().href
                && found.href.as_ref().is_some_and(|href| href.starts_with("http") && !href.ends_with('#'))
        };
        candidates.choose().is_ok_and(|(index, _)| index == self.index || is_twin(&self.page.controls[index]))
    }
}

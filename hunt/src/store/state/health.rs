//! Decides whether a run saw and used the app, and counts what was in the way.

use std::collections::BTreeMap;

use domgym_env::{Hindrance, Label, Outcome, Step, Verb, View};

use crate::store::event::{Obstacle, PageHealth};
use crate::store::format::{Cause, Limitation};
use crate::store::trajectory::{accepted_writes, is_filling};

/// A run in which fewer than one page in so many showed the app has not explored it.
const PAGES_PER_SHOWN: u64 = 10;
/// A page with less text than this, and no control that works, is only the frame of an app.
const CONTENT_LENGTH: usize = 500;
const MAX_ORIGINS: usize = 20;
const FAILURE_WORDS: [&str; 11] = [
    "failed to fetch",
    "failed to load",
    "could not load",
    "couldn't load",
    "unable to load",
    "unable to connect",
    "cannot connect",
    "network error",
    "something went wrong",
    "网络错误",
    "加载失败",
];

#[derive(Debug, Default)]
pub struct AppHealth {
    pages: u64,
    absent: BTreeMap<Cause, u64>,
    impaired_by: Option<Cause>,
    has_worked: bool,
    obstacles: BTreeMap<Obstacle, u64>,
}

impl PageHealth {
    pub fn of_start(view: &View) -> Self {
        let is_bare = view.page.text.chars().count() < CONTENT_LENGTH && view.page.surfaces.is_empty();
        match refusal(view) {
            Some(cause) if is_bare || says_it_failed(view) => Self::Impaired(cause),
            _ => Self::of_page(view),
        }
    }

    /// The health of the page that `step` led to, given that of the page `before` it.
    pub fn after(self, before: &View, step: &Step) -> Self {
        let (view, record) = (&step.observation.view, &step.record);
        let refusal = refusal(view);
        let is_new_text = view.page.text != before.page.text;
        // Only a start page is reported as not shown, so that lasts for as long as the page stays empty.
        let is_as_empty = view.has(Label::DeadEnd) && (!is_new_text || view.has(Label::Loading));
        if self == Self::Absent(Cause::NotShown) && is_as_empty {
            return self;
        }
        // A field takes a value whether the app works or not.
        let is_use = record.target().is_some()
            && record.interaction.verb() != Some(Verb::Hover)
            && (is_new_text || !is_filling(record));
        // With a blocked beacon at each click, only the page shows whether the click did anything else.
        let has_effect = match refusal {
            Some(_) => is_new_text || !accepted_writes(step).is_empty(),
            None => matches!(record.outcome, Outcome::Changed | Outcome::Navigated),
        };
        // A menu that opens above the message that nothing could be loaded does not count as working.
        let still_fails = || says_it_failed(before) && says_it_failed(view);
        match (Self::of_page(view), refusal) {
            (absent @ Self::Absent(Cause::RateLimit), _) => absent,
            // That a form fails is what the user of `read_only` asked for.
            (_, Some(cause)) if cause != Cause::ReadOnly && says_it_failed(view) => Self::Impaired(cause),
            (Self::Shown, _) if is_use && has_effect && !still_fails() => Self::Worked,
            // Some hosts serve a whole single-page app as their error page.
            (Self::Absent(Cause::ErrorPage), _) if is_use && record.outcome == Outcome::Changed => {
                Self::Worked
            }
            (health, _) => health,
        }
    }

    fn of_page(view: &View) -> Self {
        let has = |hindrance| view.page.hindrances.contains(&hindrance);
        match view.has(Label::ErrorPage) {
            true if has(Hindrance::RateLimit) || view.page.status == Some(429) => {
                Self::Absent(Cause::RateLimit)
            }
            _ if has(Hindrance::NotShown) => Self::Absent(Cause::NotShown),
            true => Self::Absent(Cause::ErrorPage),
            false => Self::Shown,
        }
    }
}

impl AppHealth {
    pub(super) fn add_page(&mut self, health: PageHealth, obstacles: Vec<Obstacle>) {
        self.pages += 1;
        match health {
            PageHealth::Worked => self.has_worked = true,
            PageHealth::Shown => {}
            PageHealth::Impaired(cause) => self.impaired_by = self.impaired_by.or(Some(cause)),
            PageHealth::Absent(cause) => *self.absent.entry(cause).or_default() += 1,
        }
        for obstacle in obstacles {
            if self.obstacles.contains_key(&obstacle) || self.has_room_for(&obstacle) {
                *self.obstacles.entry(obstacle).or_default() += 1;
            }
        }
    }

    /// Whether `obstacle` would be listed for the first time.
    pub fn is_new(&self, obstacle: &Obstacle) -> bool {
        !self.obstacles.contains_key(obstacle) && self.has_room_for(obstacle)
    }

    pub(super) fn limitations(&self) -> impl Iterator<Item = Limitation> {
        self.obstacles.clone().into_iter().map(|((cause, origin), count)| Limitation { cause, origin, count })
    }

    /// Why a run of so many `steps` says nothing about the app, if it does not.
    pub(super) fn unexplored(&self, steps: u64) -> Option<Cause> {
        let shown = self.pages - self.absent.values().sum::<u64>();
        let commonest = self.absent.iter().max_by_key(|(_, count)| **count).map(|(cause, _)| *cause);
        let absent = commonest.filter(|_| shown * PAGES_PER_SHOWN < self.pages);
        self.impaired_by.filter(|_| !self.has_worked).or(absent).or((steps == 0).then_some(Cause::NoStep))
    }

    fn has_room_for(&self, (_, origin): &Obstacle) -> bool {
        origin.is_none() || self.obstacles.keys().filter(|(_, origin)| origin.is_some()).count() < MAX_ORIGINS
    }
}

/// What was in the way of the step that led to `view`.
pub fn obstacles(view: &View) -> impl Iterator<Item = Obstacle> {
    view.page.hindrances.iter().map(|hindrance| match hindrance {
        Hindrance::ForeignWrite(origin) => (Cause::ForeignWrite, Some(origin.clone())),
        Hindrance::ReadOnly => (Cause::ReadOnly, None),
        Hindrance::RateLimit => (Cause::RateLimit, None),
        Hindrance::Unreachable => (Cause::Unreachable, None),
        Hindrance::NotShown => (Cause::NotShown, None),
        Hindrance::Overflow => (Cause::Overflow, None),
    })
}

/// Why a request of the page did not go through, if one did not.
fn refusal(view: &View) -> Option<Cause> {
    let is_refusal = |cause: &Cause| {
        matches!(cause, Cause::ForeignWrite | Cause::ReadOnly | Cause::RateLimit | Cause::Unreachable)
    };
    obstacles(view).map(|(cause, _)| cause).filter(is_refusal).max()
}

fn says_it_failed(view: &View) -> bool {
    let text = view.page.text.to_lowercase();
    view.has(Label::Error) || view.has(Label::Loading) || FAILURE_WORDS.iter().any(|word| text.contains(word))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use domgym_env::Page;

    use super::*;
    use crate::store::event::PageHealth::*;

    fn unexplored(pages: &[(PageHealth, usize)]) -> Option<Cause> {
        let mut app = AppHealth::default();
        let all = pages.iter().flat_map(|(health, count)| std::iter::repeat_n(*health, *count));
        all.for_each(|health| app.add_page(health, Vec::new()));
        app.unexplored(app.pages - 1)
    }

    #[test]
    fn a_run_has_explored_unless_the_app_was_absent_or_nothing_worked_for_the_blocks() {
        let (blocked, limited) = (Impaired(Cause::ForeignWrite), Absent(Cause::RateLimit));
        assert_eq!(unexplored(&[(Shown, 5)]), None);
        assert_eq!(unexplored(&[(Shown, 1)]), Some(Cause::NoStep));
        assert_eq!(unexplored(&[(Absent(Cause::NotShown), 5)]), Some(Cause::NotShown));
        assert_eq!(unexplored(&[(blocked, 1), (Shown, 9)]), Some(Cause::ForeignWrite));
        assert_eq!(unexplored(&[(blocked, 9), (Worked, 1)]), None);
        assert_eq!(unexplored(&[(Worked, 20), (limited, 60)]), None);
        assert_eq!(unexplored(&[(Worked, 3), (limited, 77)]), Some(Cause::RateLimit));
    }

    #[test]
    fn a_start_page_with_content_is_not_impaired_by_a_blocked_beacon() {
        let start = |text: String| {
            let hindrances = vec![Hindrance::ForeignWrite("https://stats.test".into())];
            PageHealth::of_start(&View {
                page: Arc::new(Page { text, hindrances, ..Page::default() }),
                ..View::default()
            })
        };
        let article = "word ".repeat(200);
        assert_eq!(start(article.clone()), Shown);
        assert_eq!(start(article + "Failed to fetch"), Impaired(Cause::ForeignWrite));
        assert_eq!(start("Orders".into()), Impaired(Cause::ForeignWrite));
    }
}

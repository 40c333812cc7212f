//! A step from start to end: give the input, and let the page settle.

use std::time::Duration;

use super::input::{in_page_call, send_input};
use super::settle::{STEP_TIME, Settling, can_call_first, settle};
use super::{Browser, Interrupt, Result};
use crate::action::{Interaction, PageVerb, Verb, Wait};
use crate::driver::Reaction;
use crate::driver::chromium::targets::Navigation;
use crate::page::{Control, Role};

const STEP_LIMIT: Duration = Duration::from_secs(10);
/// The page's time that `wait` takes, in milliseconds.
const WAIT_TIME: u32 = 2000;

pub(crate) async fn step(browser: &mut Browser, input: &Interaction<&Control>) -> Result<Reaction> {
    browser.connection.forget_replies();
    browser.network.requests.begin_step();
    browser.log.is_visit = matches!(input, Interaction::Open(_));
    let active = browser.tab()?.session.clone();
    let mut settling = settling_after(input);
    let given = match in_page_call(browser.setup.config.input, input).filter(|_| can_call_first(browser)) {
        Some((handle, name, mut argument)) => {
            argument["handle"] = handle.into();
            settling.first_call = Some((name, argument));
            Ok(())
        }
        None => send_input(browser, input).await,
    };
    let obstacle = match given {
        Ok(()) => None,
        // Focusing or choosing may itself send the page on, before the call can return.
        Err(Interrupt::Stale(_)) if browser.tab().is_ok_and(|tab| tab.navigation != Navigation::Idle) => None,
        Err(Interrupt::Stale(obstacle)) => Some(obstacle),
        Err(interrupt) => return Err(interrupt),
    };
    let mut reaction = settle(browser, &mut settling).await?;
    let obstacle = obstacle.or_else(|| settling.first_result["obstacle"].as_str().map(str::to_owned));
    reaction.navigated |= browser.targets.tabs.last().is_some_and(|tab| tab.session != active);
    // Choosing and dragging can fail when they are half done.
    let chooses = matches!(input, Interaction::Select(list, _) if list.role != Role::Slider);
    reaction.was_withheld = obstacle.is_some() && !chooses && !matches!(input, Interaction::Drag(..));
    reaction.obstacle = obstacle.or(reaction.obstacle);
    Ok(reaction)
}

fn settling_after(input: &Interaction<&Control>) -> Settling {
    match input {
        Interaction::Page(PageVerb::Wait) | Interaction::Wait(Wait::Request) => {
            Settling::new(STEP_LIMIT, WAIT_TIME, false)
        }
        Interaction::Wait(Wait::RealClock(_)) => Settling::new(Duration::ZERO, 0, false),
        Interaction::Open(_)
        | Interaction::Wait(Wait::Pause(_))
        | Interaction::Page(PageVerb::ScrollDown | PageVerb::ScrollUp)
        | Interaction::On(_, Verb::PaneDown | Verb::PaneUp) => Settling::new(STEP_LIMIT, STEP_TIME, false),
        _ => Settling::new(STEP_LIMIT, STEP_TIME, true),
    }
}

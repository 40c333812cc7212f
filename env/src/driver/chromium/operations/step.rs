//! A step from start to end: turn the interaction into input, give it, and let the page settle.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::{NavigateParams, ReloadParams};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::conditions::{deliver_slow_answers, send_late_requests, set_up};
use super::keyboard::{fill, press_all};
use super::mouse::{drag, point_at, stroke};
use super::navigate::{forget_history, go_back, load, navigate};
use super::program;
use super::settle::{STEP_TIME, Settling, can_call_first, settle};
use super::upload::upload;
use super::{Browser, Interrupt, Result, SentInput, call_on_control, touch};
use crate::action::{Chord, Interaction, PageVerb, Verb, Wait};
use crate::config::InputMode;
use crate::driver::Reaction;
use crate::driver::chromium::browser::agent_call;
use crate::driver::chromium::painter::Pace;
use crate::driver::chromium::targets::Navigation;
use crate::page::{Control, Role, slider_key};

const STEP_LIMIT: Duration = Duration::from_secs(10);
/// The page's time that `wait` takes, in milliseconds.
const WAIT_TIME: u32 = 2000;
/// How long `wait` waits for a slow request while the page shows that it is loading.
const WAIT_FOR_REQUESTS: Duration = Duration::from_secs(1);

pub(crate) async fn step(browser: &mut Browser, input: &Interaction<&Control>) -> Result<Reaction> {
    browser.connection.forget_replies();
    browser.network.requests.begin_step();
    browser.log.is_visit = matches!(input, Interaction::Open(_));
    browser.network.conditions.present = browser.network.conditions.next.take();
    if matches!(input, Interaction::Page(PageVerb::Wait) | Interaction::Wait(Wait::Request)) {
        send_late_requests(browser);
    }
    let active = browser.tab()?.session.clone();
    let mut settling = settling_after(input);
    let given = match in_page_call(browser.setup.config.input, input).filter(|_| can_call_first(browser)) {
        Some((handle, name, mut argument)) => {
            argument["handle"] = handle.into();
            settling.first_call = Some((name, argument));
            Ok(())
        }
        None => send_input(browser, input).await.map(|sent| settling.input = sent),
    };
    deliver_slow_answers(browser);
    let obstacle = match given {
        Ok(()) => None,
        // Focusing or choosing may itself send the page on, before the call can return.
        Err(Interrupt::Stale(_)) if browser.tab().is_ok_and(|tab| tab.navigation != Navigation::Idle) => None,
        Err(Interrupt::Stale(obstacle)) => Some(obstacle),
        Err(interrupt) => return Err(interrupt),
    };
    let mut reaction = settle(browser, &mut settling).await?;
    browser.network.conditions.present = None;
    let obstacle = obstacle.or_else(|| settling.first_result["obstacle"].as_str().map(str::to_owned));
    let untaken = browser.input.files.take().map(|_| "the click opened no file chooser".to_owned());
    reaction.navigated |= browser.targets.tabs.last().is_some_and(|tab| tab.session != active);
    // Choosing and dragging can fail when they are half done.
    let chooses = matches!(input, Interaction::Select(list, _) if list.role != Role::Slider);
    reaction.was_withheld = obstacle.is_some() && !chooses && !matches!(input, Interaction::Drag(..));
    reaction.obstacle = obstacle.or(reaction.obstacle).or(untaken);
    Ok(reaction)
}

fn settling_after(input: &Interaction<&Control>) -> Settling {
    match input {
        Interaction::Page(PageVerb::Wait) | Interaction::Wait(Wait::Request) => {
            Settling::new(STEP_LIMIT, WAIT_TIME, false)
        }
        Interaction::Wait(Wait::RealClock(_)) | Interaction::SetUp(_) => {
            Settling::new(Duration::ZERO, 0, false)
        }
        Interaction::Open(_)
        | Interaction::Wait(Wait::Pause(_))
        | Interaction::Page(PageVerb::ScrollDown | PageVerb::ScrollUp)
        | Interaction::On(_, Verb::PaneDown | Verb::PaneUp) => Settling::new(STEP_LIMIT, STEP_TIME, false),
        _ => Settling::new(STEP_LIMIT, STEP_TIME, true),
    }
}

/// The call that gives this input from inside the page, if one does.
fn in_page_call(mode: InputMode, input: &Interaction<&Control>) -> Option<(u32, &'static str, Value)> {
    match input {
        _ if mode != InputMode::Page => None,
        Interaction::On(control, Verb::Click) => Some((control.handle, "clickInPage", json!({}))),
        Interaction::On(field, Verb::Clear) => Some((field.handle, "typeInPage", json!({"text": ""}))),
        // A native slider moves only for trusted keys.
        Interaction::Type(field, _) if field.role == Role::Slider => None,
        Interaction::Type(field, value) => Some((field.handle, "typeInPage", json!({"text": value.text}))),
        _ => None,
    }
}

/// Gives the input. `Interrupt::Stale` says what was in the way.
async fn send_input(browser: &mut Browser, input: &Interaction<&Control>) -> Result<Option<SentInput>> {
    if let Some((handle, name, argument)) = in_page_call(browser.setup.config.input, input) {
        return call_on_control(browser, handle, name, argument).await.map(|_| None);
    }
    let has_fingers = browser.setup.config.device.is_some();
    match input {
        Interaction::Drag(dragged, onto) if has_fingers => {
            touch::drag(browser, dragged.handle, onto.handle).await?
        }
        Interaction::Stroke(points) if has_fingers => touch::stroke(browser, points).await?,
        Interaction::On(control, verb) => match verb {
            Verb::Enter => return press_all(browser, Some(control.handle), &[Chord::plain("Enter")]).await,
            Verb::Clear => return fill(browser, control.handle, "").await,
            Verb::Upload => upload(browser, control.handle).await?,
            Verb::PaneDown | Verb::PaneUp => {
                let request = json!({"down": *verb == Verb::PaneDown});
                call_on_control(browser, control.handle, "scroll", request).await?;
            }
            _ if has_fingers => touch::touch(browser, control.handle, *verb).await?,
            _ => return point_at(browser, control.handle, *verb).await,
        },
        Interaction::Type(field, value) => return fill(browser, field.handle, &value.text).await,
        Interaction::Select(list, option) => match slider_key(&option.text) {
            Some(key) if list.role == Role::Slider => {
                return press_all(browser, Some(list.handle), &[Chord::plain(key)]).await;
            }
            _ => drop(call_on_control(browser, list.handle, "choose", json!({"index": option.index})).await?),
        },
        Interaction::Drag(dragged, onto) => drag(browser, dragged.handle, onto.handle).await?,
        Interaction::Keys(control, chords) => {
            return press_all(browser, control.map(|it| it.handle), chords).await;
        }
        Interaction::Stroke(points) => return stroke(browser, points).await,
        Interaction::Page(verb @ (PageVerb::ScrollDown | PageVerb::ScrollUp)) => {
            let request = json!({"handle": null, "down": *verb == PageVerb::ScrollDown});
            browser.call_top_agent::<IgnoredAny>("scroll", request).await?;
        }
        Interaction::Open(url) => {
            // Only a blank page in between makes an address that differs by its fragment load afresh.
            load(browser, "about:blank").await?;
            load(browser, &program::address_of(browser, url)).await?;
            forget_history(browser);
        }
        // As after a click, whatever comes of it is the app's doing.
        Interaction::OpenMail(url) => navigate(browser, &NavigateParams::new(url))?,
        Interaction::Upload(control, files) => {
            browser.input.files = Some(files.clone());
            let verb = if control.role == Role::File { Verb::Upload } else { Verb::Click };
            return Box::pin(send_input(browser, &Interaction::On(*control, verb))).await;
        }
        Interaction::Page(PageVerb::Back) => go_back(browser)?,
        Interaction::Page(PageVerb::Reload) => navigate(browser, &ReloadParams::default())?,
        Interaction::Page(PageVerb::Wait) | Interaction::Masked(_) => {}
        Interaction::Page(verb) => {
            return press_all(browser, None, verb.key().map(Chord::plain).as_slice()).await;
        }
        Interaction::Wait(wait) => pass_time(browser, wait).await?,
        Interaction::SetUp(condition) => set_up(browser, condition).await?,
    }
    Ok(None)
}

async fn pass_time(browser: &mut Browser, wait: &Wait) -> Result<()> {
    match wait {
        Wait::Request => {
            let open = browser.network.requests.count();
            let one_ended = |browser: &Browser| open == 0 || browser.network.requests.count() < open;
            browser.wait_for(WAIT_FOR_REQUESTS, one_ended).await.map(drop)
        }
        Wait::Pause(duration) => {
            let open = browser.network.requests.count();
            let one_ended = |browser: &Browser| browser.network.requests.count() < open;
            browser.wait_for(*duration, one_ended).await.map(drop)
        }
        Wait::RealClock(duration) => {
            let tab = browser.targets.active()?;
            for agent in tab.frames.iter().filter_map(|frame| frame.agent.as_ref()) {
                browser.connection.send(Some(&tab.session), &agent_call(agent, "useRealClock", Value::Null));
            }
            browser.painter.pace = Pace::Real;
            browser.wait_for(*duration, |_| false).await.map(drop)
        }
    }
}

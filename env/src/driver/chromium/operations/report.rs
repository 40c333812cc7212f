//! Adds to a reaction what went wrong during its step, as plain data for the oracles.
//!
//! Bodies, source maps and console messages are read only once something has gone wrong.

use std::mem::take;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::network::GetResponseBodyParams;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::stacks::resolve_stack;
use super::{Browser, Result, unless_stale};
use crate::address::origin_of;
use crate::driver::chromium::console::Thrown;
use crate::driver::chromium::protocol::bytes;
use crate::driver::chromium::sources::StackTrace;
use crate::driver::{ErrorLog, ErrorSource, Reaction, ScriptError, TabFailure};
use crate::network::Answer;
use crate::page::{Hindrance, SignalKind};

/// Of failed responses, whose bodies are evidence, and of GraphQL's, whose bodies say whether they failed.
const MOST_BODIES: usize = 8;
const MOST_GRAPHQL_BODIES: usize = 64;
/// How long the body of a response is awaited. A page need not read it.
const BODY_LIMIT: Duration = Duration::from_millis(200);

/// Ends a tab that froze or crashed, and reports the step that did it.
pub(crate) async fn give_up_tab(browser: &mut Browser, hang: Option<String>) -> Reaction {
    let url = browser.tab().map(|tab| tab.url().to_owned()).unwrap_or_default();
    let failure = TabFailure { hang, ending: None, url, last_dialog: browser.log.dialogs.last().cloned() };
    tracing::info!("closing the tab: {}", failure.message());
    let mut reaction = Reaction { is_dead: true, ..Reaction::default() };
    let console = browser.console.last_lines();
    // With no tab left, the report asks the page nothing, and so cannot fail.
    browser.targets.tabs.clear();
    let _ = report(browser, &mut reaction).await;
    reaction.errors.push(ErrorLog { tab_failure: Some(failure), console, ..ErrorLog::default() });
    browser.drop_context();
    reaction
}

pub(crate) async fn report(browser: &mut Browser, reaction: &mut Reaction) -> Result<()> {
    if !reaction.is_dead {
        read_bodies(browser).await?;
    }
    let (mut console, mut blocks) = (take(&mut browser.console), take(&mut browser.network.blocked.blocks));
    let (exchanges, traffic) = browser.network.exchanges.end_step();
    reaction.lacks_other_site = traffic.foreign_failed || !blocks.is_empty();
    blocks.retain(|block| block.is_obstacle || !traffic.third_party.contains(&block.request));
    // Being told to come back later is as little the app's fault as our own blocks.
    let limits = exchanges.iter().filter(|exchange| exchange.retry_after().is_some());
    let limited_at = limits.map(|exchange| exchange.time.as_millisecond() as f64).reduce(f64::min);
    let blocked_at = blocks.first().map(|block| block.time);
    let met_obstacle = blocks.iter().any(|block| block.is_obstacle);
    reaction.blocked_request =
        met_obstacle || limited_at.is_some() || (blocked_at.is_some() && !reaction.ignored_blocks);
    reaction.exchanges = exchanges;
    let has_overflowed = console.has_overflowed || traffic.has_overflowed;
    reaction.page.hindrances.extend(has_overflowed.then_some(Hindrance::Overflow));

    let mut scripts = Vec::new();
    for Thrown { exception, page_url, time, was_caught, .. } in console.take_exceptions() {
        let follows = |at: Option<f64>| at.is_some_and(|at| time >= at);
        // What follows our own refusal of a step is not the app's doing.
        if met_obstacle && follows(blocked_at) {
            continue;
        }
        let source = match exception.is_rejection() {
            _ if was_caught => ErrorSource::Caught,
            true => ErrorSource::Rejection,
            false => ErrorSource::Uncaught,
        };
        let (follows_block, follows_rate_limit) = (follows(blocked_at), follows(limited_at));
        let message = exception.message();
        let error = locate(browser, exception.into_stack()).await?;
        scripts.push(ScriptError { source, message, page_url, follows_block, follows_rate_limit, ..error });
    }
    for (call, page_url) in take(&mut console.errors).into_iter().filter(|_| !met_obstacle) {
        let (source, message) = (ErrorSource::Console(call.evidence()), call.message());
        scripts.push(ScriptError { source, message, page_url, ..locate(browser, call.stack_trace).await? });
    }
    if !scripts.is_empty() {
        reaction.errors.push(ErrorLog {
            scripts,
            tab_failure: None,
            console: console.last_lines(),
            shown: reaction.page.notices.iter().chain([&reaction.page.text]).cloned().collect(),
            network_failed: reaction.lacks_other_site || traffic.failure_is_explained,
            missing_script: browser.network.exchanges.missing_script.clone(),
            ..ErrorLog::default()
        });
    }
    let output =
        browser.program.as_mut().map(|it| it.sandbox.take_output()).filter(|it| !it.trim().is_empty());
    reaction.errors.extend(output.map(|output| ErrorLog {
        output,
        url: reaction.page.url.clone(),
        ..ErrorLog::default()
    }));
    Ok(())
}

/// An error of which only the place in the code is filled in.
async fn locate(browser: &mut Browser, mut stack: StackTrace) -> Result<ScriptError> {
    resolve_stack(browser, &mut stack).await?;
    let mut urls = stack.call_frames.iter().map(|frame| frame.url.as_str());
    let script = urls.clone().find(|url| url.starts_with("http"));
    let foreign = script.filter(|_| !urls.any(|url| browser.setup.scope.is_near(url)));
    let foreign_origin = foreign.and_then(|script| Url::parse(script).ok()).as_ref().map(origin_of);
    let (place, stack, code) = (stack.place(), stack.lines(), stack.code());
    Ok(ScriptError { place, stack, code, foreign_origin, ..ScriptError::default() })
}

/// Reads the bodies that are evidence of a failure, or that may show one.
async fn read_bodies(browser: &mut Browser) -> Result<()> {
    let kind_of = browser.setup.filter.exchange;
    let kept = browser.network.exchanges.step.kept.iter().enumerate();
    let answered = kept.filter(|(_, kept)| kept.exchange.status().is_some() && !kept.id.is_empty());
    let mut failed: Vec<_> =
        answered.clone().filter_map(|(index, kept)| Some((index, kind_of(&kept.exchange)?))).collect();
    failed.sort_by_key(|(_, kind)| *kind != SignalKind::ServerError);
    let failed = failed.into_iter().take(MOST_BODIES).map(|(index, kind)| (index, kind.is_finding()));
    let graphql = answered.filter(|(_, it)| it.exchange.graphql.is_some() && !it.exchange.has_failed());
    let wanted: Vec<_> =
        failed.chain(graphql.take(MOST_GRAPHQL_BODIES).map(|(index, _)| (index, true))).collect();
    let deadline = Instant::now() + BODY_LIMIT;
    for (index, is_awaited) in wanted {
        if is_awaited {
            browser.wait_until(deadline, |it| it.network.exchanges.step.kept[index].has_ended).await?;
        }
        let kept = &browser.network.exchanges.step.kept[index];
        let pending =
            browser.send(Some(kept.session.clone()), true, &GetResponseBodyParams::new(kept.id.clone()));
        let read = unless_stale(browser.reply::<Value>(pending).await)?;
        let answer = &mut browser.network.exchanges.step.kept[index].exchange.answer;
        if let (Some(read), Some(Answer::Response { body, .. })) = (read, answer) {
            *body = bytes(&read, "body").and_then(|bytes| String::from_utf8(bytes).ok());
        }
    }
    Ok(())
}

//! The commands that prepare a new tab or worker, which waits for them before it runs any script.

use chromiumoxide::cdp::browser_protocol::fetch::{self, RequestPattern, RequestStage};
use chromiumoxide::cdp::browser_protocol::{emulation, network, page, target};
use chromiumoxide::cdp::js_protocol::{profiler, runtime};

use super::page_scripts::{self, AGENT_WORLD};
use super::painter::{self, Painter};
use super::protocol::{AnyCommand, Connection};
use super::setup::Setup;
use crate::config::{Detail, Device};
use crate::driver::Access;

/// These hold for the whole browser, so envs share one only if theirs are the same.
pub(crate) fn browser(setup: &Setup) -> Vec<AnyCommand> {
    let mut commands = Vec::new();
    if !setup.config.is_joined() {
        commands.push(AnyCommand::of(&auto_attach(&["page", "shared_worker", "service_worker"])));
    }
    // In somebody else's browser, only the requests of our own tabs may be touched.
    if setup.config.attach.is_none() {
        commands.push(AnyCommand::of(&intercept_requests(setup)));
    }
    commands
}

pub(crate) fn tab(connection: &mut Connection, session: &str, setup: &Setup, hooks: &str, painter: &Painter) {
    let (config, to) = (&setup.config, Some(session));
    connection.send(to, &page::EnableParams::default());
    connection.send(to, &runtime::EnableParams::default());
    connection.send(to, &watch_network());
    for (source, world) in [(hooks, None), (page_scripts::AGENT.as_str(), Some(AGENT_WORLD.to_owned()))] {
        let mut script = page::AddScriptToEvaluateOnNewDocumentParams::new(source);
        (script.world_name, script.run_immediately) = (world, config.is_joined().then_some(true));
        connection.send(to, &script);
    }
    if config.attach.is_some() {
        connection.send(to, &intercept_requests(setup));
    }
    // Its size, language and file choosers are its owner's business.
    if config.is_joined() {
        return;
    }
    connection.send(to, &auto_attach(&["worker"]));
    if painter.on_demand {
        let mut binding = runtime::AddBindingParams::new(painter::BINDING);
        binding.execution_context_name = Some(AGENT_WORLD.into());
        connection.send(to, &binding);
    }
    connection.send(to, &page::SetInterceptFileChooserDialogParams::new(true));
    let [width, height] = config.viewport;
    let device = config.device();
    let scale = device.as_ref().map_or(1.0, |device| device.scale);
    connection
        .send(to, &emulation::SetDeviceMetricsOverrideParams::new(width, height, scale, device.is_some()));
    if let Some(device) = device {
        let touch = emulation::SetTouchEmulationEnabledParams { enabled: true, max_touch_points: Some(5) };
        connection.send(to, &touch);
        connection.send(to, &user_agent(&device));
    }
    connection.send(to, &emulation::SetFocusEmulationEnabledParams::new(true));
    connection.send(to, &emulation::SetLocaleOverrideParams { locale: Some(config.locale.clone()) });
    if let Some(timezone) = &config.timezone {
        connection.send(to, &emulation::SetTimezoneOverrideParams::new(timezone));
    }
    if config.coverage {
        connection.send(to, &profiler::EnableParams::default());
        // Whole functions. Without counts each is reported once, and may then be optimised.
        let call_count = config.info.contains(&Detail::Code).then_some(true);
        connection.send(to, &profiler::StartPreciseCoverageParams { call_count, ..Default::default() });
    }
    connection.send(to, &runtime::RunIfWaitingForDebuggerParams::default());
}

pub(crate) fn worker(connection: &mut Connection, session: &str, setup: &Setup, access: Access) {
    let to = Some(session);
    connection.send(to, &runtime::EnableParams::default());
    connection.send(to, &watch_network());
    connection.send(to, &auto_attach(&["worker"]));
    connection.send(to, &runtime::EvaluateParams::new(page_scripts::worker_hooks(setup, access)));
    connection.send(to, &runtime::RunIfWaitingForDebuggerParams::default());
}

fn user_agent(device: &Device) -> emulation::SetUserAgentOverrideParams {
    let hints = device.hints_at_phone().and_then(|is_phone| {
        let hints = emulation::UserAgentMetadata::builder().platform("Android").platform_version("14.0.0");
        hints.architecture("").model(device.model).mobile(is_phone).build().ok()
    });
    emulation::SetUserAgentOverrideParams {
        platform: Some(device.platform().into()),
        user_agent_metadata: hints,
        ..emulation::SetUserAgentOverrideParams::new(device.user_agent())
    }
}

/// Makes new targets of these types wait for us before they run any script.
fn auto_attach(types: &[&str]) -> target::SetAutoAttachParams {
    let entries = types.iter().map(|kind| target::FilterEntry::builder().r#type(*kind).build());
    let filter = Some(target::TargetFilter::new(entries.collect::<Vec<_>>()));
    target::SetAutoAttachParams {
        flatten: Some(true),
        filter,
        ..target::SetAutoAttachParams::new(true, true)
    }
}

/// The body of a failed response is evidence. One that is larger than the buffer is not kept.
fn watch_network() -> network::EnableParams {
    let buffers = network::EnableParams::builder().max_total_buffer_size(2 << 20).max_post_data_size(1 << 16);
    buffers.max_resource_buffer_size(1 << 18).build()
}

/// Each pause costs a round trip, so only what can navigate or write is paused unless a setting needs more.
fn intercept_requests(setup: &Setup) -> fetch::EnableParams {
    use network::ResourceType::{CspViolationReport, Document, Fetch, Other, Ping, Xhr};
    let all = !setup.our_headers().is_empty() || setup.credentials.http_auth.is_some();
    let kinds = if all {
        vec![None]
    } else {
        [Document, Xhr, Fetch, Ping, CspViolationReport, Other].map(Some).into()
    };
    let pattern =
        |resource_type| RequestPattern { url_pattern: Some("*".into()), resource_type, request_stage: None };
    let mut patterns: Vec<_> = kinds.into_iter().map(pattern).collect();
    for watched in &setup.watch.lock().requests {
        patterns.extend([Document, Xhr, Fetch].map(|kind| RequestPattern {
            url_pattern: Some(watched.url_pattern()),
            resource_type: Some(kind),
            request_stage: Some(RequestStage::Response),
        }));
    }
    fetch::EnableParams { patterns: Some(patterns), handle_auth_requests: Some(true) }
}

//! Joins the modules in `env/page` into the two scripts that each document gets.
//!
//! The modules of a script share one scope, in the order listed, so no bundler is needed to build.

use std::sync::LazyLock;

use super::setup::Setup;
use crate::config::Clock;
use crate::driver::Access;

/// Our scripts go by this address in stacks and coverage.
pub(crate) const SCRIPT_SCHEME: &str = "domgym://";

/// The name of the isolated world that the agent runs in.
pub(crate) const AGENT_WORLD: &str = "domgym";

macro_rules! modules {
    ($($path:literal),+) => { [$(include_str!(concat!("../../../page/", $path, ".js"))),+] };
}

/// The JavaScript module whose `keysFor` says which keys put a text into a widget. Exported tests run it too.
#[doc(hidden)]
pub const WIDGETS_MODULE: &str = include_str!("../../../page/agent/widgets.js");

/// Reads and prepares the page from an isolated world.
pub(crate) static AGENT: LazyLock<String> = LazyLock::new(|| {
    let modules = modules!(
        "shared",
        "agent/bridge",
        "agent/dom",
        "agent/changes",
        "agent/settle",
        "agent/arrival",
        "agent/touch",
        "agent/roles",
        "agent/hover",
        "agent/parts",
        "agent/walk",
        "agent/lookups",
        "agent/names",
        "agent/hit",
        "agent/widgets",
        "agent/controls",
        "agent/overlays",
        "agent/pictures",
        "agent/frames",
        "agent/declared",
        "agent/honeypots",
        "agent/looks",
        "agent/content",
        "agent/fit",
        "agent/read",
        "agent/shown",
        "agent/extract",
        "agent/act",
        "agent/dispatch",
        "agent/person",
        "agent/main"
    );
    join("agent", modules)
});

/// Keeps the clock and watches listeners and work, in the page's own world.
pub(crate) fn hooks(setup: &Setup, seed: u64, access: Access) -> String {
    let (config, task_script) = (&setup.config, setup.task_script.as_deref());
    let settings = serde_json::json!({
        "seed": seed,
        "startTime": config.start_millis().unwrap_or_default(),
        "virtual": config.clock == Clock::Virtual,
        "touch": config.device.is_some(),
        "sockets": socket_rules(setup, access),
        "content": (config.layout().content || config.reads_content).then(|| serde_json::json!({"grids": config.canvas_grid})),
    });
    let settings = format!("const SETTINGS = {settings};");
    let before = modules!(
        "shared",
        "hooks/natives",
        "hooks/errors",
        "hooks/sockets",
        "hooks/random",
        "hooks/clock",
        "hooks/timers",
        "hooks/work",
        "hooks/delegation",
        "hooks/listeners"
    );
    let [no_task, main] = modules!("tasks/none", "hooks/main");
    // A scope of its own keeps the task's names from clashing with ours.
    let task = format!(
        "const pageTask = (() => {{\n{}return pageTask;\n}})();",
        without_imports(task_script.unwrap_or(no_task))
    );
    join("hooks", [settings.as_str()].into_iter().chain(before).chain([task.as_str(), main]))
}

/// The part of the hooks that a worker needs.
pub(crate) fn worker_hooks(setup: &Setup, access: Access) -> String {
    let settings =
        format!("const SETTINGS = {};", serde_json::json!({"sockets": socket_rules(setup, access)}));
    let modules = modules!("hooks/natives", "hooks/errors", "hooks/sockets", "hooks/worker");
    join("hooks", [settings.as_str()].into_iter().chain(modules))
}

fn socket_rules(setup: &Setup, access: Access) -> Option<serde_json::Value> {
    (access != Access::Person && !setup.config.is_joined()).then(|| {
        serde_json::json!({
            "host": setup.scope.start().host_str(),
            "origins": setup.scope.origins(),
            "readOnly": setup.config.read_only,
            "needsHeaders": !setup.credentials.headers.is_empty(),
        })
    })
}

fn join<'a>(name: &str, modules: impl IntoIterator<Item = &'a str>) -> String {
    let body: String = modules.into_iter().map(without_imports).collect();
    format!("(() => {{\n\"use strict\";\n{body}}})();\n//# sourceURL={SCRIPT_SCHEME}{name}\n")
}

/// A module without its imports and exports.
pub(crate) fn without_imports(module: &str) -> String {
    let mut script = String::with_capacity(module.len());
    let mut in_import = false;
    for line in module.lines() {
        in_import |= line.starts_with("import ");
        if !in_import {
            script.push_str(line.strip_prefix("export ").unwrap_or(line));
            script.push('\n');
        }
        in_import &= !line.ends_with(';');
    }
    script
}

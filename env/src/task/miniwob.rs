//! The MiniWoB++ tasks, whose pages come from the `miniwob` Python package.

use std::path::Path;

use serde_json::Value;
use url::Url;

use crate::action::Verb;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::page::Page;
use crate::reward::Reward;
use crate::task::{Progress, Task};

const UNUSED_VERBS: [Verb; 5] =
    [Verb::DoubleClick, Verb::RightClick, Verb::TypeEdge, Verb::Clear, Verb::Upload];

/// One MiniWoB++ task. It pays the page's raw reward when it ends, and a raw reward of 1 is success.
/// The page's own time limit is off: steps are limited instead.
#[derive(Debug, Clone)]
pub struct MiniWob {
    url: Url,
}

impl MiniWob {
    /// The task `name`, such as `click-button`, in `html_dir`, the package's `html` folder.
    pub fn new(html_dir: &Path, name: &str) -> Result<Self> {
        let folder = html_dir.join("miniwob");
        let unreadable = |error: std::io::Error| Error::InvalidFile {
            path: folder.clone(),
            cause: format!("cannot be read: {error}"),
        };
        let names: Vec<String> = (folder.read_dir().map_err(unreadable)?.flatten())
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".html")?.to_owned()))
            .collect();
        if !names.iter().any(|known| known == name) {
            let nearest = names.iter().min_by_key(|known| (strsim::levenshtein(known, name), *known));
            let advice = nearest.map(|nearest| format!("; did you mean {nearest:?}?")).unwrap_or_default();
            return Err(Error::InvalidSetting(format!("MiniWoB++ has no task {name:?}{advice}")));
        }
        let path = folder.join(format!("{name}.html")).canonicalize().map_err(unreadable)?;
        let url = Url::from_file_path(&path)
            .map_err(|()| Error::InvalidFile { path, cause: "has no file:// address".into() })?;
        Ok(Self { url })
    }

    /// The settings of `DomGym/MiniWoB-v0`.
    pub fn config(&self) -> Config {
        self.config_in(Layout::first())
    }

    /// The same in another layout. Layout 2 gives those of `DomGym/MiniWoB-v1`.
    pub fn config_in(&self, layout: &Layout) -> Config {
        let verbs = layout.verbs.iter().filter(|verb| !UNUSED_VERBS.contains(verb));
        Config {
            layout: Some(layout.version),
            max_steps: 30,
            slots: 64,
            verbs: Some(verbs.filter(|verb| **verb != Verb::Pick).map(|verb| verb.name().into()).collect()),
            reward: Reward { task: 1.0, ..Reward::ZERO },
            coverage: false,
            avoid_defaults: false,
            start_time: Some("2017-01-01T12:00:00Z".into()),
            timezone: Some("UTC".into()),
            viewport: [500, 240],
            ..Config::new(self.url.as_str())
        }
    }
}

impl Task for MiniWob {
    fn script(&self) -> Option<&str> {
        Some(include_str!("../../page/tasks/miniwob.js"))
    }

    fn save(&self) -> Option<String> {
        Some(String::new())
    }

    fn judge(&mut self, _: &Page, probe: &Value) -> Result<Progress, String> {
        // An agent that has led the tab away from the task has failed it.
        let Some(goal) = probe["goal"].as_str() else {
            return Ok(Progress { goal: None, reward: -1.0, success: Some(false) });
        };
        let raw = probe["reward"].as_f64().unwrap_or(0.0);
        let done = probe["done"] == true;
        let reward = if done { raw as f32 } else { 0.0 };
        Ok(Progress { goal: Some(goal.to_owned()), reward, success: done.then_some(raw == 1.0) })
    }
}

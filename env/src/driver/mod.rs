//! The seam between domgym and a platform. A driver takes an [`Interaction`] and gives a [`Reaction`].

mod chromium;
mod desktop;
mod person;
mod picture;
mod reaction;
mod recorded;
mod sandbox;
mod saved;
mod scripts;

use std::time::Duration;

use async_trait::async_trait;
use ndarray::Array3;
use url::Url;

use self::chromium::Chromium;
pub use self::chromium::{BrowserInfo, WIDGETS_MODULE, probe_browser};
use self::desktop::Desktop;
pub(crate) use self::person::{Act, PersonInput};
pub use self::reaction::{Activity, Reaction, Repeated};
pub(crate) use self::reaction::{ErrorLog, ErrorSource, EvidenceFilter, ScriptError, TabFailure};
pub(crate) use self::recorded::Recorded;
pub use self::recorded::StateGraph;
pub use self::sandbox::probe_sandbox;
pub(crate) use self::saved::{BLANK_PATH, Load, Storage};
pub use self::scripts::{BrowserSource, Scripts};
use crate::action::{File, Interaction};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::network::{Call, Cookie, Exchange, StorageItem, StorageState, Timing, Vitals, Watch};
use crate::page::{Control, Page, Rows, Table};
use crate::scope::Scope;
use crate::secrets::{Credentials, Secrets};

/// The driver for the platform that `config` names. It starts nothing yet.
pub(crate) fn new(
    config: &Config,
    scope: &Scope,
    task_script: Option<&str>,
    credentials: Credentials,
    secrets: Secrets,
    filter: EvidenceFilter,
) -> Box<dyn Driver> {
    match &config.desktop {
        Some(program) => Box::new(Desktop::new(config, program, secrets)),
        None => Box::new(Chromium::new(config, scope, task_script, credentials, secrets, filter)),
    }
}

/// Shows an app and gives it input. A platform that lacks something leaves that method as it is.
#[async_trait]
pub(crate) trait Driver: Dom + Network {
    /// Shows `url` in a clean state, once the app is ready. `seed` is for the page's own randomness.
    async fn open(&mut self, seed: u64, url: &str) -> Result<Reaction>;

    /// Gives the page some input, and lets it finish reacting. The controls are those of the page last seen.
    async fn perform(&mut self, interaction: &Interaction<&Control>) -> Result<Reaction>;

    /// Ends whatever it has started. A later `open` starts it again.
    fn close(&mut self) {}

    /// Closes the episode's page, so that it can write to the app no more.
    async fn leave_page(&mut self) {}

    /// False for a recording, which needs no app and no login, and whose signals are final.
    fn is_live(&self) -> bool {
        true
    }

    /// Whether a recording knows what this verb does to this control, or to the page.
    fn knows(&self, _verb: &str, _control: Option<&Control>) -> bool {
        true
    }

    fn set_access(&mut self, _access: Access) {}

    /// Lets a person or another program use the page for a while, and tells whether it is still open.
    async fn stand_by(&mut self, _duration: Duration) -> Result<bool> {
        Ok(false)
    }

    /// Notes what a person does from now on, while it [stands by](Self::stand_by).
    async fn follow_person(&mut self) -> Result<()> {
        Ok(())
    }

    /// What they have done since the last call.
    async fn take_person_inputs(&mut self) -> Vec<PersonInput> {
        Vec::new()
    }

    /// The viewport as a PNG, with secrets painted over.
    async fn screenshot(&mut self) -> Result<Vec<u8>> {
        Err(no_screen())
    }

    /// The same as rows of RGB pixels.
    async fn pixels(&mut self) -> Result<Array3<u8>> {
        Err(no_screen())
    }

    /// Evaluates the user's expression in the page.
    async fn evaluate(&mut self, _expression: &str) -> Result<Evaluation> {
        Ok(Evaluation::Unknown)
    }

    /// Whether the start page's tab shows a document with no picture of any kind.
    async fn draws_nothing(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// The rows of `page`, which must be the page last seen. It has none if it has moved on since.
    async fn rows(&mut self, _page: &Page) -> Result<Rows> {
        Ok(Rows::default())
    }

    /// The items of the present page's local and session storage.
    async fn stored_items(&mut self) -> Result<Vec<StorageItem>> {
        Ok(Vec::new())
    }

    /// The present page's hidden inputs and named `meta` elements.
    async fn hidden_fields(&mut self) -> Result<Vec<StorageItem>> {
        Ok(Vec::new())
    }

    /// The latest requests that scripts have sent to the app in this episode, if the settings have roles.
    fn calls(&self) -> &[Exchange] {
        &[]
    }

    /// The writes that have been [withheld](crate::Condition::WithheldWrites).
    fn withheld(&self) -> &[Exchange] {
        &[]
    }

    /// The script files that have run since the last call, with their functions.
    fn take_scripts(&mut self) -> Scripts {
        Scripts::default()
    }

    /// Downloads `scripts` and their source maps, and gives the lines of each source. What takes longer than
    /// `limit` is left out.
    async fn sources_of(&mut self, _scripts: &Scripts, _limit: Duration) -> Vec<BrowserSource> {
        Vec::new()
    }

    /// Says which requests to keep, and what to send with them, from the next `open` on.
    fn watch(&mut self, _watch: Watch) {}

    /// How often the page has been left to settle in this episode. Its randomness depends on that.
    fn clock(&self) -> u64 {
        0
    }

    fn set_clock(&mut self, _clock: u64) {}

    /// Where in the viewport the pointer rests, if it does.
    fn pointer(&self) -> Option<[f64; 2]> {
        None
    }

    /// Whether it can begin on any page with saved storage. If not, it has no use for the methods below.
    fn can_resume(&self) -> bool {
        false
    }

    /// As [`open`](Self::open), with `storage`. Unless the load is the first, going back leads to [`BLANK_PATH`].
    async fn resume(&mut self, seed: u64, load: &Load, _storage: &Storage) -> Result<Reaction> {
        self.open(seed, &load.address).await
    }

    /// Adds to what the next `open` begins with.
    fn add_storage(&mut self, _storage: StorageState) {}

    async fn save(&mut self) -> Result<Storage> {
        Ok(Storage::default())
    }

    /// The [`Load::address`] and [`Load::history`] of the present document.
    async fn document(&mut self) -> Result<Option<(String, u32)>> {
        Ok(None)
    }

    /// As in [`Storage::cookies`].
    async fn cookies(&mut self) -> Result<Vec<Cookie>> {
        Ok(Vec::new())
    }

    async fn replace_cookies(&mut self, _cookies: &[Cookie]) -> Result<()> {
        Ok(())
    }

    /// Writes [`Storage::items`] under the present page. Without `any_keys`, a store that has other keys than were
    /// saved stays as it is: the page has drawn those by chance, and remembers them.
    async fn replace_items(&mut self, _items: Option<&str>, _any_keys: bool) -> Result<()> {
        Ok(())
    }
}

/// Questions about the present page that its [`Page`] does not answer. The answers are not masked.
#[async_trait]
pub trait Dom: Send + Sync {
    /// The text of each visible element that a CSS selector matches, or for a field its value.
    async fn texts(&mut self, _selector: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Each text that stands right after `label`, as `$5` does in `Total: $5`, or has it as its name.
    async fn labelled(&mut self, _label: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// What a JavaScript expression gives, once it has settled if it is a promise, or why it gives nothing.
    async fn value_of(&mut self, _expression: &str) -> Result<Result<serde_json::Value, String>> {
        Ok(Err("the app runs no JavaScript".into()))
    }

    /// The document's Web Vitals. Quick interactions count only from the first call on.
    async fn vitals(&mut self) -> Result<Option<Vitals>> {
        Ok(None)
    }

    /// The visible tables.
    async fn tables(&mut self) -> Result<Vec<Table>> {
        Ok(Vec::new())
    }

    /// For each control, whether a CSS selector matches it or a part of it.
    async fn matching(&mut self, controls: &[&Control], _selector: &str) -> Result<Vec<bool>> {
        Ok(vec![false; controls.len()])
    }

    /// For each control, the length of the least text around it that holds `text`, or `None` if `text` is
    /// only in another row.
    async fn distances(&mut self, controls: &[&Control], _text: &str) -> Result<Vec<Option<u32>>> {
        Ok(vec![None; controls.len()])
    }
}

/// The traffic between the page and the app's server. Nothing in it is masked.
#[async_trait]
pub trait Network: Send + Sync {
    /// Changes the value of the [`Watch`]'s header, from the next request on.
    fn set_trace(&mut self, _value: &str) {}

    /// The watched requests that have been answered since the last call.
    fn take_calls(&mut self) -> Vec<Call> {
        Vec::new()
    }

    /// The name of each watched download that has ended since the last call, with the file or why that cannot be read.
    fn take_downloads(&mut self) -> Vec<(String, Result<File, String>)> {
        Vec::new()
    }

    /// The requests that have ended since the last call, under [`Config::times_requests`](crate::Config::times_requests).
    fn take_timings(&mut self) -> Vec<Timing> {
        Vec::new()
    }

    /// The method and address of each request that the app has yet to answer.
    fn unanswered(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    /// The headers that make a request to `url` the browser's own: its cookies, the user's headers and
    /// password, and the trace. `None` if `url` is not on one of the app's origins.
    async fn headers_for(&mut self, _url: &Url) -> Result<Option<Vec<(String, String)>>> {
        Ok(None)
    }

    /// Brings `state` up to date with the cookies and the present page's storage.
    async fn save_storage(&mut self, _state: &mut StorageState) -> Result<()> {
        Ok(())
    }
}

/// Where the page may go.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// Within the scope.
    Exploring,
    /// Anywhere on the app's origins, and it may write.
    LoggingIn,
    /// Anywhere: a person is at the controls.
    Person,
    /// Anywhere, and its dialogs are not ours: another program is at the controls.
    Guest,
}

/// What the user's expression came to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Evaluation {
    Truthy,
    /// With its value.
    Falsy(String),
    Threw(String),
    /// It can be evaluated on no page, for this reason.
    Malformed(String),
    /// The page could not be asked.
    Unknown,
}

fn no_screen() -> Error {
    Error::InvalidSetting("a recorded graph has no screenshots".into())
}

//! An ONNX model that scores actions, and the checks that it fits the observations.

mod policy;
mod runtime;
mod settings;

use std::borrow::Cow;
use std::fs::File;
use std::io::{ErrorKind, Read};

use domgym_env::Config;
use domgym_env::layout::{HISTORY_ROWS, Layout};
use domgym_env::text::{printable, quote};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

pub use self::policy::ModelPolicy;
use self::runtime::{ANY, Port, Session};
pub use self::runtime::{RuntimeInfo, probe_runtime, set_runtime_library};
pub use self::settings::ModelSettings;
use crate::counts::CountWeights;
use crate::error::{Error, Result};

const SHIPPED: &[(&str, &[u8])] = &[
    ("explorer", include_bytes!("../../../models/explorer.onnx")),
    ("explorer-v1", include_bytes!("../../../models/explorer-v1.onnx")),
    ("search-v1", include_bytes!("../../../models/search-v1.onnx")),
    ("miniwob-v1", include_bytes!("../../../models/miniwob-v1.onnx")),
    ("miniwob", include_bytes!("../../../models/miniwob.onnx")),
];
const LAYOUT_KEY: &str = "domgym.layout";
/// Only the files of domgym's own network have it.
const WEIGHTS_KEY: &str = "domgym.weights.1";
/// A model has it if its logits are the logarithms of factors for the search's scores. It holds [`CountWeights`].
const VALUES_KEY: &str = "domgym.values.1";
const INPUTS: [&str; 3] = ["elements", "page", "history"];
/// It holds [`ModelSettings`].
const SETTINGS_KEY: &str = "domgym.settings.1";
/// A recurrent model has the second, and this input.
const OUTPUTS: [&str; 2] = ["logits", "next_state"];
const STATE: &str = "state";
const MOST_STATE: usize = 1 << 20;
const MAX_BYTES: u64 = 1 << 30;

/// A network that gives each action a logit. It runs on the calling thread.
#[derive(Debug)]
pub struct Model {
    name: String,
    session: Session,
    layout: &'static Layout,
    /// Whether rows of padding are known to change no other logit.
    ignores_padding: bool,
    settings: ModelSettings,
    /// The length of its recurrent state, or 0 if it has none.
    state_size: usize,
    /// Some if its logits are values for the search.
    pub(crate) count_weights: Option<CountWeights>,
}

impl Model {
    /// Loads a shipped model such as `explorer-v1`, or an ONNX file, and checks that it fits the observations.
    pub fn load(name_or_path: &str) -> Result<Self> {
        let name = name_or_path.to_owned();
        let session = Session::open(Self::read(name_or_path)?, name_or_path)?
            .map_err(|cause| invalid(&name, format!("is not an ONNX file that can be run: {cause}")))?;
        let layout = layout_of(&session).map_err(|cause| invalid(&name, cause))?;
        let count_weights = session.metadata(VALUES_KEY).map(|text| CountWeights::parse(&text)).transpose();
        let count_weights = count_weights
            .map_err(|cause| invalid(&name, format!("has unusable `{VALUES_KEY}`: {}", printable(&cause))))?;
        let ignores_padding = session.metadata(WEIGHTS_KEY).is_some();
        let settings = session.metadata(SETTINGS_KEY).map(|text| serde_json::from_str(&text)).transpose();
        let unusable = |error: serde_json::Error| {
            format!("has unusable `{SETTINGS_KEY}`: {}", printable(&error.to_string()))
        };
        let settings = settings.map_err(|error| invalid(&name, unusable(error)))?.unwrap_or_default();
        let state_size = state_size_of(&session).map_err(|cause| invalid(&name, cause))?;
        let mut model = Self { name, layout, ignores_padding, settings, state_size, count_weights, session };
        model.check_ports().map_err(|cause| invalid(&model.name, cause))?;
        model.check_output()?;
        Ok(model)
    }

    /// The name of the shipped model that explores in `layout`.
    pub fn explorer_for(layout: &Layout) -> &'static str {
        if layout == Layout::first() { "explorer" } else { "explorer-v1" }
    }

    /// The name of the shipped model for the hybrid inside a search.
    pub fn for_search(layout: &Layout) -> &'static str {
        if layout == Layout::first() { "explorer" } else { "search-v1" }
    }

    /// The layout of the observations that it reads.
    pub fn layout(&self) -> &'static Layout {
        self.layout
    }

    /// Fails unless it reads observations of `layout`.
    pub fn require_layout(&self, layout: &Layout) -> Result<()> {
        if layout == self.layout {
            return Ok(());
        }
        let (own, given) = (self.layout.version, layout.version);
        let advice = format!("use an env that ends in -v{}, or a model for layout {given}", own - 1);
        Err(invalid(
            &self.name,
            format!("reads observation layout {own}, but the env has layout {given}; {advice}"),
        ))
    }

    /// The settings of the env that it was trained in.
    pub fn settings(&self) -> &ModelSettings {
        &self.settings
    }

    /// Gives `config` the model's layout and settings, wherever it has the default, and fails if it has others.
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        config.layout.get_or_insert(self.layout.version);
        self.settings.apply(config);
        self.require(config)
    }

    /// Fails unless an env with `config` is like the one that it was trained in.
    pub fn require(&self, config: &Config) -> Result<()> {
        self.require_layout(config.layout())?;
        self.settings.mismatch(config).map_or(Ok(()), |cause| Err(invalid(&self.name, cause)))
    }

    /// The ONNX file of a shipped model, or the one at a path.
    pub fn read(name_or_path: &str) -> Result<Cow<'static, [u8]>> {
        if let Some((_, bytes)) = SHIPPED.iter().find(|(name, _)| *name == name_or_path) {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut bytes = Vec::new();
        let read = File::open(name_or_path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        let cause = match read {
            Ok(0) => "is an empty file".to_owned(),
            Ok(size) if size as u64 > MAX_BYTES => format!("is larger than {} GB", MAX_BYTES >> 30),
            Ok(_) => return Ok(Cow::Owned(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                "is neither a file nor the name of a shipped model".to_owned()
            }
            Err(error) => format!("cannot be read: {error}"),
        };
        Err(invalid(name_or_path, cause))
    }

    /// The unmasked logit of each action, as at the start of an episode. Those of padding rows are `-inf`, and so are
    /// those of verbs that it was not trained with.
    pub fn logits(
        &mut self,
        elements: ArrayView2<f32>,
        page: ArrayView1<f32>,
        history: ArrayView2<f32>,
    ) -> Result<Vec<f32>> {
        Ok(self.run(elements, page, history, &[])?.0)
    }

    /// The logits and the next recurrent state. An empty `state` is that of an episode's start.
    fn run(
        &mut self,
        elements: ArrayView2<f32>,
        page: ArrayView1<f32>,
        history: ArrayView2<f32>,
        state: &[f32],
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let rows = elements.nrows();
        if let Some(slots) = self.settings.slots.filter(|slots| *slots != rows) {
            return Err(invalid(
                &self.name,
                format!("was trained with `slots` {slots}, but the env has {rows}"),
            ));
        }
        if let Some(layout) = Layout::all().iter().find(|layout| layout.elements.len() == elements.ncols()) {
            self.require_layout(layout)?;
        }
        let given = [elements.shape(), page.shape(), history.shape()];
        for ((name, needed), shape) in input_shapes(self.layout, rows.max(1)).zip(given) {
            if shape != needed {
                let message = format!("`{name}` has the shape {shape:?}, but {needed:?} is needed");
                return Err(Error::Invalid(message));
            }
        }
        let used = elements.column(0).iter().rposition(|present| *present != 0.0).map_or(0, |last| last + 1);
        // Attention costs the square of the rows. But another network may pool over all, as it was trained to.
        let sent = if self.ignores_padding { used.max(1) } else { rows };
        let (mut elements, mut page, mut history) =
            (elements.slice(s![..sent, ..]).to_owned(), page.to_owned(), history.to_owned());
        self.layout.blank(
            self.settings.without.as_deref().unwrap_or_default(),
            &mut elements,
            &mut page,
            &mut history,
        );
        let state = if state.is_empty() { Array1::zeros(self.state_size) } else { state.to_vec().into() };
        let is_recurrent = usize::from(self.state_size > 0);
        let arrays = [elements.into_dyn(), page.into_dyn(), history.into_dyn(), state.into_dyn()];
        let inputs = INPUTS.into_iter().chain([STATE]).zip(arrays).take(INPUTS.len() + is_recurrent);
        let outcome = self.session.run(inputs, &OUTPUTS[..=is_recurrent]);
        let mut outputs =
            outcome.map_err(|cause| invalid(&self.name, format!("failed to run: {cause}")))?.into_iter();
        let (mut logits, next) = (outputs.next().unwrap_or_default(), outputs.next().unwrap_or_default());
        if next.len() != self.state_size {
            return Err(invalid(
                &self.name,
                format!("takes a state of {}, but gives one of {}", self.state_size, next.len()),
            ));
        }
        if logits.len() != self.layout.action_count(sent) {
            let (given, needed) = (logits.len(), self.layout.action_count(sent));
            return Err(invalid(
                &self.name,
                format!("gives {given} logits for a page with {needed} actions"),
            ));
        }
        logits.truncate(self.layout.action_count(used));
        logits.resize(self.layout.action_count(rows), f32::NEG_INFINITY);
        if self.settings.verbs.is_some() {
            let untrained = logits
                .iter_mut()
                .enumerate()
                .filter(|(at, _)| !self.settings.allows(self.layout.action(*at).verb_name()));
            untrained.for_each(|(_, logit)| *logit = f32::NEG_INFINITY);
        }
        Ok((logits, next))
    }

    fn not_finite(&self) -> Error {
        let cause = "gives logits that are not finite (NaN or infinite), as a network that has diverged does";
        invalid(&self.name, cause.into())
    }

    fn check_ports(&self) -> Result<(), String> {
        let [inputs, outputs] = self.session.ports();
        if let Some(extra) =
            inputs.iter().find(|port| !INPUTS.contains(&port.name.as_str()) && port.name != STATE)
        {
            return Err(format!("has an input `{}`, but the inputs are {}", extra.name, INPUTS.join(", ")));
        }
        input_shapes(self.layout, self.settings.slots.unwrap_or(ANY))
            .try_for_each(|(name, shape)| check_input(&inputs, name, &shape))?;
        let lacks = |name: &&&str| !outputs.iter().any(|port| port.name == **name && port.shape.is_some());
        let missing = OUTPUTS[..=usize::from(self.state_size > 0)].iter().find(lacks);
        missing.map_or(Ok(()), |name| Err(format!("has no float32 output `{name}`")))
    }

    /// A size that was fixed inside the graph, and weights that have diverged, show only when it runs.
    fn check_output(&mut self) -> Result<()> {
        let mut has_decided = false;
        for (rows, value) in [(1, 0.0), (3, 0.5)] {
            let rows = self.settings.slots.unwrap_or(rows).clamp(1, Config::MOST_SLOTS);
            let page = Array1::from_elem(self.layout.page.len(), value);
            let history = Array2::from_elem((HISTORY_ROWS, self.layout.history.len()), value);
            let mut elements = Array2::from_elem((rows, self.layout.elements.len()), value);
            elements.column_mut(0).fill(1.0);
            let logits = self.logits(elements.view(), page.view(), history.view())?;
            has_decided |= policy::choose(&logits, &vec![1; logits.len()], None).is_some();
        }
        if has_decided { Ok(()) } else { Err(self.not_finite()) }
    }
}

fn layout_of(session: &Session) -> Result<&'static Layout, String> {
    let version = session
        .metadata(LAYOUT_KEY)
        .ok_or(format!("was not made for domgym: its metadata has no `{LAYOUT_KEY}`"))?;
    version.trim().parse().ok().and_then(Layout::get).ok_or_else(|| {
        let (made_for, latest) = (quote(&version), Layout::latest().version);
        format!(
            "was made for observation layout {made_for}, but this version of domgym has layouts 1 to {latest}"
        )
    })
}

fn state_size_of(session: &Session) -> Result<usize, String> {
    let [inputs, _] = session.ports();
    match inputs.iter().find(|port| port.name == STATE).map(|port| port.shape.as_deref()) {
        None => Ok(0),
        Some(Some([ANY | 1, size @ 1..=MOST_STATE])) => Ok(*size),
        Some(_) => {
            Err(format!("has an input `{STATE}` that is not float32 of shape [any, 1 to {MOST_STATE}]"))
        }
    }
}

fn invalid(model: &str, cause: String) -> Error {
    Error::Model { name: printable(model), cause }
}

/// The name and shape of each input, less the batch axis, for so many `rows` of elements.
fn input_shapes(layout: &Layout, rows: usize) -> impl Iterator<Item = (&'static str, Vec<usize>)> + use<> {
    let [elements, page, history] = [&layout.elements, &layout.page, &layout.history].map(Vec::len);
    INPUTS.into_iter().zip([vec![rows, elements], vec![page], vec![HISTORY_ROWS, history]])
}

fn check_input(inputs: &[Port], name: &str, needed: &[usize]) -> Result<(), String> {
    let port = inputs.iter().find(|port| port.name == name).ok_or(format!("has no input `{name}`"))?;
    let shape = port.shape.as_ref().ok_or(format!("has an input `{name}` that is not float32"))?;
    let fits = |(size, needed): (&usize, &usize)| *size == ANY || size == needed;
    if shape.len() == needed.len() + 1 && shape.iter().zip([1].iter().chain(needed)).all(fits) {
        return Ok(());
    }
    let axis = |size: &usize| if *size == ANY { "any".into() } else { size.to_string() };
    let list = |sizes: &[usize]| sizes.iter().map(axis).join(", ");
    Err(format!("takes `{name}` of shape [{}], but [any, {}] is needed", list(shape), list(needed)))
}

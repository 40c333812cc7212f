//! An ONNX model that scores actions, and the checks that it fits the observations.

mod policy;
mod runtime;

use std::borrow::Cow;
use std::io::{ErrorKind, Read};
use std::path::Path;

use domgym_env::text::{printable, quote};
use domgym_env::{Action, layout};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

pub use self::policy::ModelPolicy;
use self::runtime::{Graph, Port, Session};
pub use self::runtime::{RuntimeInfo, probe_runtime, set_runtime_library};
use crate::error::{Error, Result};

const SHIPPED: &[(&str, &[u8])] = &[
    ("explorer", include_bytes!("../../../models/explorer.onnx")),
    ("miniwob", include_bytes!("../../../models/miniwob.onnx")),
];
const LAYOUT_KEY: &str = "domgym.layout";
/// Only the files of domgym's own exporter have it.
const WEIGHTS_KEY: &str = "domgym.weights.1";
const INPUTS: [&str; 3] = ["elements", "page", "history"];
const OUTPUT: &str = "logits";
const MAX_BYTES: u64 = 1 << 30;

/// A network that gives each action a logit. It runs on the calling thread.
#[derive(Debug)]
pub struct Model {
    name: String,
    session: Session,
    /// Whether rows of padding are known to change no other logit.
    ignores_padding: bool,
    element_columns: usize,
    page_columns: usize,
    history_shape: (usize, usize),
}

impl Model {
    /// Loads a shipped model (`explorer`, `miniwob`) or an ONNX file, and checks that it fits the observations.
    pub fn load(name_or_path: &str) -> Result<Self> {
        let name = printable(name_or_path);
        let invalid = |cause: String| Error::Model { name: name.clone(), cause };
        let bytes = Self::read(name_or_path)?;
        let graph = match bytes {
            Cow::Borrowed(shipped) => Graph::Bytes(shipped),
            Cow::Owned(_) => Graph::File(Path::new(name_or_path)),
        };
        let session = Session::open(graph)?
            .map_err(|cause| invalid(format!("is not an ONNX file that can be run: {cause}")))?;
        let mut model = Self {
            name,
            ignores_padding: session.metadata(WEIGHTS_KEY).is_some(),
            session,
            element_columns: layout::element_columns().len(),
            page_columns: layout::page_columns().len(),
            history_shape: (layout::HISTORY_ROWS, layout::history_columns().len()),
        };
        model.check_layout().and_then(|()| model.check_ports()).map_err(|cause| model.error(cause))?;
        model.try_out()?;
        Ok(model)
    }

    /// The ONNX file of a shipped model, or the one at a path.
    pub fn read(name_or_path: &str) -> Result<Cow<'static, [u8]>> {
        read(name_or_path).map_err(|cause| Error::Model { name: printable(name_or_path), cause })
    }

    /// The unmasked logit of each of the `Action::count(rows)` actions. Those of padding rows are `-inf`.
    pub fn logits(
        &mut self,
        elements: ArrayView2<f32>,
        page: ArrayView1<f32>,
        history: ArrayView2<f32>,
    ) -> Result<Vec<f32>> {
        let rows = elements.nrows();
        check_shape("elements", elements.shape(), &[rows.max(1), self.element_columns])?;
        check_shape("page", page.shape(), &[self.page_columns])?;
        check_shape("history", history.shape(), &[self.history_shape.0, self.history_shape.1])?;

        let used = elements.column(0).iter().rposition(|present| *present != 0.0).map_or(0, |last| last + 1);
        // Attention costs the square of the rows. But another network may pool over all, as it was trained to.
        let sent = if self.ignores_padding { used.max(1) } else { rows };
        let trimmed = elements.slice(s![..sent, ..]);
        let (trimmed, page, history) =
            (trimmed.as_standard_layout(), page.as_standard_layout(), history.as_standard_layout());
        let [elements_name, page_name, history_name] = INPUTS;
        let inputs: [runtime::Input; 3] = [
            (elements_name, &[1, sent, self.element_columns], trimmed.as_slice().unwrap_or_default()),
            (page_name, &[1, self.page_columns], page.as_slice().unwrap_or_default()),
            (history_name, &[1, history.nrows(), history.ncols()], history.as_slice().unwrap_or_default()),
        ];
        let outcome = self.session.run(&inputs, OUTPUT);
        let mut logits = outcome.map_err(|cause| self.error(format!("failed to run: {cause}")))?;
        if logits.len() != Action::count(sent) {
            let (given, needed) = (logits.len(), Action::count(sent));
            return Err(self.error(format!("gives {given} logits for a page with {needed} actions")));
        }
        logits.truncate(Action::count(used));
        logits.resize(Action::count(rows), f32::NEG_INFINITY);
        Ok(logits)
    }

    fn error(&self, cause: String) -> Error {
        Error::Model { name: self.name.clone(), cause }
    }

    fn not_finite(&self) -> Error {
        self.error(
            "gives logits that are not finite (NaN or infinite), as a network that has diverged does".into(),
        )
    }

    fn check_layout(&self) -> Result<(), String> {
        match self.session.metadata(LAYOUT_KEY) {
            None => Err(format!("was not made for domgym: its metadata has no `{LAYOUT_KEY}`")),
            Some(version) if version.trim().parse() == Ok(layout::VERSION) => Ok(()),
            Some(version) => Err(format!(
                "was made for observation layout {}, but this version of domgym has layout {}",
                quote(&version),
                layout::VERSION
            )),
        }
    }

    fn check_ports(&self) -> Result<(), String> {
        let inputs = self.session.inputs();
        if let Some(extra) = inputs.iter().find(|port| !INPUTS.contains(&port.name.as_str())) {
            return Err(format!("has an input `{}`, but the inputs are {}", extra.name, INPUTS.join(", ")));
        }
        let shapes: [&[Option<usize>]; 3] = [
            &[None, Some(self.element_columns)],
            &[Some(self.page_columns)],
            &[Some(self.history_shape.0), Some(self.history_shape.1)],
        ];
        INPUTS.iter().zip(shapes).try_for_each(|(name, shape)| check_input(&inputs, name, shape))?;
        if !self.session.outputs().iter().any(|port| port.name == OUTPUT && port.shape.is_some()) {
            return Err(format!("has no float32 output `{OUTPUT}`"));
        }
        Ok(())
    }

    /// A size that was fixed inside the graph, and weights that have diverged, show only when it runs.
    fn try_out(&mut self) -> Result<()> {
        let mut has_decided = false;
        for (rows, value) in [(1, 0.0), (3, 0.5)] {
            let page = Array1::from_elem(self.page_columns, value);
            let history = Array2::from_elem(self.history_shape, value);
            let mut elements = Array2::from_elem((rows, self.element_columns), value);
            elements.column_mut(0).fill(1.0);
            let logits = self.logits(elements.view(), page.view(), history.view())?;
            has_decided |= policy::choose(&logits, &vec![1; logits.len()], None).is_some();
        }
        if has_decided { Ok(()) } else { Err(self.not_finite()) }
    }
}

fn read(name_or_path: &str) -> Result<Cow<'static, [u8]>, String> {
    if let Some((_, bytes)) = SHIPPED.iter().find(|(name, _)| *name == name_or_path) {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut bytes = Vec::new();
    match std::fs::File::open(name_or_path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(0) => Err("is an empty file".to_owned()),
        Ok(size) if size as u64 > MAX_BYTES => Err(format!("is larger than {} GB", MAX_BYTES >> 30)),
        Ok(_) => Ok(Cow::Owned(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err("is neither a file nor the name of a shipped model".to_owned())
        }
        Err(error) => Err(format!("cannot be read: {error}")),
    }
}

/// `needed` leaves out the batch axis. `None` is an axis that must be dynamic.
fn check_input(inputs: &[Port], name: &str, needed: &[Option<usize>]) -> Result<(), String> {
    let port = inputs.iter().find(|port| port.name == name).ok_or(format!("has no input `{name}`"))?;
    let shape = port.shape.as_ref().ok_or(format!("has an input `{name}` that is not float32"))?;
    let sizes: Vec<Option<usize>> = shape.iter().map(|size| usize::try_from(*size).ok()).collect();
    let fits = sizes.split_first().is_some_and(|(batch, rest)| {
        batch.is_none_or(|size| size == 1)
            && rest.len() == needed.len()
            && rest.iter().zip(needed).all(|(size, needed)| size.is_none() || size == needed)
    });
    if fits {
        return Ok(());
    }
    let written = |sizes: &[Option<usize>]| {
        let axes: Vec<_> =
            sizes.iter().map(|size| size.map_or("any".into(), |size| size.to_string())).collect();
        axes.join(", ")
    };
    Err(format!("takes `{name}` of shape [{}], but [any, {}] is needed", written(&sizes), written(needed)))
}

fn check_shape(name: &str, shape: &[usize], needed: &[usize]) -> Result<()> {
    if shape == needed {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{name}` has the shape {shape:?}, but {needed:?} is needed")))
}

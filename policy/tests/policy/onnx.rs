//! Writes small linear ONNX models, sound or flawed. The numbers are the field tags of `onnx.proto`.

use domgym_env::{Layout, Verb, layout};
use domgym_policy::{Error, Model};

const FLOAT: u64 = 1;
const INT64: u64 = 7;

/// Gives each used slot `verb_logits`, and the page's verbs `page_logit`.
pub struct Graph {
    pub layout: Option<String>,
    pub rows: Option<usize>,
    pub element_columns: usize,
    pub history_name: &'static str,
    pub verb_logits: Vec<f32>,
    pub page_logit: f32,
    /// Whether it fails to run on a page of more than three controls.
    pub brittle: bool,
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            layout: Some(layout::VERSION.to_string()),
            rows: None,
            element_columns: layout::element_columns().len(),
            history_name: "history",
            verb_logits: vec![0.0; Layout::first().verbs.len()],
            page_logit: 0.0,
            brittle: false,
        }
    }
}

impl Graph {
    /// A model that all but always uses `verb`, where it can.
    pub fn fond_of(verb: Verb) -> Self {
        let mut graph = Self::default();
        graph.verb_logits[verb as usize] = 40.0;
        graph
    }

    pub fn load(&self) -> Result<Model, Error> {
        load_bytes(&self.bytes())
    }

    fn bytes(&self) -> Vec<u8> {
        let mut weights = self.verb_logits.clone();
        weights.resize(self.element_columns * self.verb_logits.len(), 0.0);
        let history = [None, Some(layout::HISTORY_ROWS), Some(layout::history_columns().len())];
        let scored = if self.brittle { "looked_up" } else { "scores" };
        let graph = [
            node("MatMul", &["elements", "weights"], "scores", None),
            // Looks up the number of rows in a table of four zeros.
            node("Shape", &["elements"], "shape", None),
            node("Gather", &["shape", "one"], "rows", Some(0)),
            node("Gather", &["table", if self.brittle { "rows" } else { "one" }], "zero", Some(0)),
            node("Add", &["scores", "zero"], "looked_up", None),
            node("Flatten", &[scored], "slot_logits", Some(1)),
            node("Concat", &["page_logits", "slot_logits"], "logits", Some(1)),
            field(2, "test"),
            floats("weights", &[self.element_columns, self.verb_logits.len()], &weights),
            floats(
                "page_logits",
                &[1, Layout::first().page_verbs.len()],
                &vec![self.page_logit; Layout::first().page_verbs.len()],
            ),
            floats("table", &[4], &[0.0; 4]),
            tensor("one", &[1], INT64, &1i64.to_le_bytes()),
            field(11, port("elements", &[None, self.rows, Some(self.element_columns)])),
            field(11, port("page", &[None, Some(layout::page_columns().len())])),
            field(11, port(self.history_name, &history)),
            field(12, port("logits", &[None, None])),
        ];
        let metadata = self
            .layout
            .iter()
            .flat_map(|version| field(14, [field(1, "domgym.layout"), field(2, version)].concat()));
        [number(1, 8), field(7, graph.concat()), field(8, number(2, 17)), metadata.collect()].concat()
    }
}

pub fn load_bytes(bytes: &[u8]) -> Result<Model, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.onnx");
    std::fs::write(&path, bytes).unwrap();
    Model::load(path.to_str().unwrap())
}

fn node(operator: &str, inputs: &[&str], output: &str, axis: Option<u64>) -> Vec<u8> {
    let inputs = inputs.iter().flat_map(|input| field(1, input)).collect();
    let axis = axis.map(|axis| field(5, [field(1, "axis"), number(3, axis), number(20, 2)].concat()));
    field(1, [inputs, field(2, output), field(4, operator), axis.unwrap_or_default()].concat())
}

fn floats(name: &str, shape: &[usize], values: &[f32]) -> Vec<u8> {
    tensor(name, shape, FLOAT, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

fn tensor(name: &str, shape: &[usize], kind: u64, data: &[u8]) -> Vec<u8> {
    let shape = shape.iter().flat_map(|size| number(1, *size as u64)).collect();
    field(5, [shape, number(2, kind), field(8, name), field(9, data)].concat())
}

fn port(name: &str, shape: &[Option<usize>]) -> Vec<u8> {
    let axes =
        shape.iter().flat_map(|size| field(1, size.map(|size| number(1, size as u64)).unwrap_or_default()));
    let tensor_type = [number(1, FLOAT), field(2, axes.collect::<Vec<_>>())].concat();
    [field(1, name), field(2, field(1, tensor_type))].concat()
}

fn number(tag: u64, value: u64) -> Vec<u8> {
    [varint(tag << 3), varint(value)].concat()
}

fn field(tag: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(tag << 3 | 2), varint(content.as_ref().len() as u64), content.as_ref().to_vec()].concat()
}

fn varint(value: u64) -> Vec<u8> {
    if value < 0x80 { vec![value as u8] } else { [vec![value as u8 | 0x80], varint(value >> 7)].concat() }
}

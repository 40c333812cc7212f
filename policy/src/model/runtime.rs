//! ONNX Runtime. No other module knows ort.

use std::borrow::Cow;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use domgym_env::text::{printable, shorten};
use ndarray::ArrayD;
use ort::LoadDynamicError;
use ort::environment::Environment;
use ort::logging::LogLevel;
use ort::value::{Outlet, Shape, Tensor, TensorElementType};
use parking_lot::Mutex;

use crate::error::{Error, Result};

/// The size of a dynamic axis.
pub(super) const ANY: usize = usize::MAX;
const MESSAGE_LENGTH: usize = 300;

static RUNTIME: Mutex<Runtime> = Mutex::new(Runtime { library: None, loaded: None });

/// The ONNX Runtime in use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuntimeInfo {
    /// Its shared library.
    pub path: PathBuf,
    /// Its version, such as `1.22.0`, or `unknown` if neither its build nor its file name tells.
    pub version: String,
}

/// Says where ONNX Runtime's shared library is. `ORT_DYLIB_PATH`, if set, comes first.
///
/// Nothing is loaded until a model is, and a process keeps the first library that loads.
pub fn set_runtime_library(path: PathBuf) {
    RUNTIME.lock().library = Some(path);
}

/// Loads ONNX Runtime, if that has not happened yet, and says which it is.
pub fn probe_runtime() -> Result<RuntimeInfo> {
    load().map(|(_, info)| info)
}

/// A loaded graph. Its failures are causes, to be given a subject by the caller.
#[derive(Debug)]
pub(super) struct Session(ort::session::Session);

/// An input or output of a graph.
pub(super) struct Port {
    pub name: String,
    /// `None` unless it is a float32 tensor.
    pub shape: Option<Vec<usize>>,
}

impl Session {
    /// Opens a shipped model, which is borrowed, or else the one at `path`. The outer error is the runtime's, the
    /// inner one the graph's.
    pub fn open(graph: Cow<'static, [u8]>, path: &str) -> Result<Result<Self, String>> {
        let (environment, _) = load()?;
        let open = || -> ort::Result<_> {
            // The graphs are small, and the cores belong to the browser.
            let mut builder = ort::session::Session::builder(&environment)?
                .with_intra_threads(1)?
                .with_inter_threads(1)?
                .with_intra_op_spinning(false)?
                .with_inter_op_spinning(false)?
                // The number of rows changes with each page, so a memory plan would seldom be used twice.
                .with_memory_pattern(false)?
                .with_log_level(LogLevel::Fatal)?;
            match graph {
                Cow::Borrowed(bytes) => builder.commit_from_memory(bytes),
                // Weights that it keeps in other files are looked for beside it.
                Cow::Owned(_) => builder.commit_from_file(path),
            }
        };
        Ok(open().map(Self).map_err(cause))
    }

    pub fn metadata(&self, key: &str) -> Option<String> {
        self.0.metadata().ok()?.custom(key)
    }

    /// Its inputs, and its outputs.
    pub fn ports(&self) -> [Vec<Port>; 2] {
        [self.0.inputs(), self.0.outputs()].map(|outlets| outlets.iter().map(port).collect())
    }

    /// Runs a batch of one.
    pub fn run<'a>(
        &mut self,
        inputs: impl Iterator<Item = (&'a str, ArrayD<f32>)>,
        wanted: &[&str],
    ) -> Result<Vec<Vec<f32>>, String> {
        let tensor = |(name, array): (&'a str, ArrayD<f32>)| {
            let data = array.as_standard_layout().into_owned().into_raw_vec_and_offset().0;
            Ok((name, Tensor::from_array(([&[1], array.shape()].concat(), data))?))
        };
        let tensors = inputs.map(tensor).collect::<ort::Result<Vec<_>>>().map_err(cause)?;
        let outputs = self.0.run(tensors).map_err(cause)?;
        let read = |name: &&str| {
            let value = outputs.get(*name).ok_or_else(|| format!("it gave no `{name}`"))?;
            Ok(value.try_extract_tensor::<f32>().map_err(cause)?.1.to_vec())
        };
        wanted.iter().map(read).collect()
    }
}

struct Runtime {
    library: Option<PathBuf>,
    /// Kept for good: ort allows one environment in the life of a process.
    loaded: Option<(Environment, RuntimeInfo)>,
}

/// Every other call into ort must follow this one, since ort panics if it has to find the library itself.
fn load() -> Result<(Environment, RuntimeInfo)> {
    let mut runtime = RUNTIME.lock();
    if let Some(loaded) = &runtime.loaded {
        return Ok(loaded.clone());
    }
    let from_variable = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
    let path = from_variable
        .or_else(|| runtime.library.clone())
        .unwrap_or_else(|| format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}").into());
    let failed = |cause| Error::Runtime { path: path.clone(), cause };
    let builder = ort::init_from(&path).map_err(|error| failed(load_cause(&error, &path)))?;
    let environment =
        builder.with_name("domgym").with_telemetry(false).build().map_err(|error| failed(cause(error)))?;
    // Failures come back as errors; logged as well, they would show twice.
    environment.set_log_level(LogLevel::Fatal);
    let info = RuntimeInfo { version: version(ort::info(), &path), path };
    Ok(runtime.loaded.insert((environment, info)).clone())
}

fn load_cause(error: &LoadDynamicError, path: &Path) -> String {
    match error {
        LoadDynamicError::Dlopen { .. } if !path.exists() => "there is no such file".to_owned(),
        LoadDynamicError::Dlopen { error, .. } => {
            std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
        }
        LoadDynamicError::BadVersion { version_str, .. } => {
            format!("it is version {version_str}, but 1.{} or later is needed", ort::MINOR_VERSION)
        }
        LoadDynamicError::MissingApi { .. } | LoadDynamicError::InvalidVersionString => {
            "that is some other library".to_owned()
        }
    }
}

/// ort does not pass on the library's version, but releases carry it in their file name or branch.
fn version(build_info: &str, path: &Path) -> String {
    let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let branch = build_info.split(',').find(|part| part.contains("git-branch=")).unwrap_or_default();
    [&*file_name, branch]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_digit() && c != '.'))
        .map(|number| number.trim_matches('.'))
        .find(|number| number.contains('.'))
        .unwrap_or("unknown")
        .to_owned()
}

fn port(outlet: &Outlet) -> Port {
    let is_float = outlet.dtype().tensor_type() == Some(TensorElementType::Float32);
    let sizes = |shape: &Shape| shape.iter().map(|size| usize::try_from(*size).unwrap_or(ANY)).collect();
    let shape = outlet.dtype().tensor_shape().filter(|_| is_float).map(sizes);
    Port { name: printable(outlet.name()), shape }
}

fn cause(error: ort::Error) -> String {
    printable(&shorten(error.message().trim(), MESSAGE_LENGTH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_comes_from_the_file_name_or_the_branch() {
        let check = |info, file| version(info, Path::new(file));
        assert_eq!(check("git-branch=HEAD, git-commit-id=26", "/v2.1/libonnxruntime.so.1.22.0"), "1.22.0");
        assert_eq!(check("", "libonnxruntime.1.20.1.dylib"), "1.20.1");
        assert_eq!(check("Info: git-branch=rel-1.19.0, flags: 3.4", "onnxruntime.dll"), "1.19.0");
        assert_eq!(check("git-branch=main, flags: 3.4", "onnxruntime.dll"), "unknown");
    }

    #[test]
    fn an_old_runtime_is_told_the_version_needed() {
        let error = LoadDynamicError::BadVersion { version_str: "1.16.3".into(), path: PathBuf::new() };
        assert_eq!(load_cause(&error, Path::new("")), "it is version 1.16.3, but 1.18 or later is needed");
    }
}

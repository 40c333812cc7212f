//! The policies through their public interface. ONNX Runtime is found by `ORT_DYLIB_PATH`.
#![allow(clippy::unwrap_used, reason = "a helper of a test may panic as the test may")]

mod browser;
mod decisions;
mod hybrid;
mod model;
mod onnx;
mod properties;
mod rules_file;
mod support;

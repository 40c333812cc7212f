//! The environment in real Chromium. One binary, since each takes long to compile.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod actions;
mod controls;
mod failures;
mod frames;
mod hidden_failures;
mod login;
mod oracles;
mod session;
mod settings;
mod settling;
mod signal_identity;
mod startup;
mod support;

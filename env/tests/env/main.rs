//! The environment in real Chromium. One binary, since each takes long to compile.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod access;
mod acting;
mod faults;
mod hidden;
mod identifying;
mod judging;
mod painting;
mod seeing;
mod session;
mod settling;
mod starting;
mod support;

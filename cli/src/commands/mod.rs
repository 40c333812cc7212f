//! One file for each command. `mcp` and `demo` are larger, and have modules of their own.

pub mod accept;
pub mod diff;
pub mod doctor;
pub mod explore;
pub mod init;
pub mod inspect;
pub mod login;
pub mod mine;
pub mod record;
pub mod replay;
pub mod report;
pub mod restore;
pub mod simulate;

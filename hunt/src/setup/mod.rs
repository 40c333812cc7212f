//! The commands that prepare a project for its first run.

mod init;
mod login;

pub use self::init::{InitArgs, init};
pub use self::login::{LoginArgs, login};

//! Getting into a real app: starting it, logging in, and keeping its secrets out of every output.

mod app;
mod credentials;
mod entrance;
mod local;
mod login;
mod probe;
mod secrets;
mod sharing;
mod visitor;

pub use self::app::App;
pub(crate) use self::app::run_command;
pub(crate) use self::credentials::Credentials;
pub use self::credentials::{Cookie, HttpAuth, OriginStorage, StorageItem, StorageState};
pub use self::local::is_local;
pub use self::login::{Login, LoginStep, Selection, Typing};
pub use self::secrets::names_secret;
pub(crate) use self::secrets::{MASK, Secrets, hide_password};
pub(crate) use self::visitor::Visitor;
pub use self::visitor::record_login;

//! Getting into a real app: starting it, logging in, and keeping its secrets out of every output.

mod account;
mod app;
mod credentials;
mod entrance;
mod local;
mod login;
mod probe;
mod secrets;
mod sharing;
mod state;
mod stored;
mod visitor;

pub(crate) use self::account::Rows;
pub use self::app::App;
pub(crate) use self::app::run_command;
pub(crate) use self::credentials::Credentials;
pub use self::credentials::HttpAuth;
pub use self::local::is_local;
pub use self::login::{Login, LoginStep, Selection, Typing};
pub use self::secrets::names_secret;
pub(crate) use self::secrets::{MASK, Secrets, hide_password};
pub use self::state::{Cookie, OriginStorage, StorageItem, StorageState};
pub(crate) use self::visitor::Visitor;
pub use self::visitor::record_login;

//! The app's traffic as plain data, and the client for requests that domgym makes itself.

mod client;
mod exchange;
mod graphql;
mod storage;
mod watch;

pub use self::client::{choose_cryptography, client};
pub(crate) use self::exchange::{Answer, Exchange, Purpose, is_read};
pub(crate) use self::graphql::{Failure, Operations};
pub use self::storage::{Cookie, OriginStorage, StorageItem, StorageState};
pub use self::watch::{Call, RequestPattern, Watch};

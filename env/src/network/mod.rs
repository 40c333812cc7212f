//! The app's traffic as plain data, and the client for requests that domgym makes itself.

mod exchange;
mod graphql;
mod repeat;
mod storage;
mod timing;
mod watch;

use url::Url;

pub(crate) use self::exchange::{Answer, Exchange, Purpose, is_read};
pub(crate) use self::graphql::{Failure, Operations};
pub(crate) use self::repeat::{Place, Repeat, Tokens};
pub use self::storage::{Cookie, OriginStorage, StorageItem, StorageState};
pub use self::timing::{Timing, Vitals};
pub use self::watch::{Call, RequestPattern, Watch};

/// A client for `url` that follows no redirect, and takes no proxy to a local address.
pub fn client(url: &Url, trusts_all: bool) -> reqwest::Result<reqwest::Client> {
    choose_cryptography();
    let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if crate::address::is_local(url) {
        builder = builder.no_proxy();
    }
    // Plain HTTP must work on a system that has no certificates.
    builder.danger_accept_invalid_certs(trusts_all || url.scheme() == "http").build()
}

/// Makes rustls use ring. It must come before any TLS connection.
#[allow(deprecated, reason = "the other provider adds minutes of C to every build")]
pub fn choose_cryptography() {
    // It fails only if the choice has been made.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

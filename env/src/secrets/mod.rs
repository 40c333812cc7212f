//! Secrets come from environment variables, saved logins and the app, and leave as `[secret]`.

mod credentials;
mod masker;
mod tokens;
pub(crate) mod totp;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::credentials::Credentials;
pub use self::masker::MASK;
pub(crate) use self::masker::Masker;
pub use self::tokens::names_secret;
pub(crate) use self::tokens::{names_in, tokens_in};

/// The secrets of one session. Its clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Masker>>);

impl Secrets {
    pub(crate) fn new(masker: Masker) -> Self {
        Self(Arc::new(Mutex::new(masker)))
    }

    /// Keeps `secret` out of everything that the session returns from now on.
    pub fn add(&self, secret: &str) {
        self.lock().add(secret);
    }

    /// `text` with `[secret]` for each secret in it.
    pub fn masked(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.lock().mask(&mut text);
        text
    }

    /// As [`masked`](Self::masked), and also for whatever has a sensitive name, as in `"token": "…"`.
    pub fn masked_document(&self, text: &str) -> String {
        self.lock().masked_document(text)
    }

    /// The secrets themselves, for whoever must keep them out of what it writes.
    #[doc(hidden)]
    pub fn all(&self) -> Vec<String> {
        self.lock().secrets().cloned().collect()
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Masker> {
        self.0.lock()
    }
}

//! What PostgreSQL and MySQL share: a connection behind blocking calls, and finding the rows that differ.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rustc_hash::FxHashMap;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use xxhash_rust::xxh3::xxh3_128;

use super::blob::Blob;
use super::store::{Fallible, Name, Parts, Stamps, Store, locked};
use crate::database::{Address, Failure};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const CALL_LIMIT: Duration = Duration::from_secs(300);

/// A connection to a database server. Its calls are those of [`Store`].
pub(super) trait Client: Send + Sized {
    async fn connect(address: &Address, folder: &Path) -> Fallible<Self>;
    async fn check_size(&mut self) -> Fallible;
    async fn check_rights(&mut self) -> Fallible;
    async fn stamps(&mut self) -> Fallible<Stamps>;
    async fn read(&mut self, names: &[Name]) -> Fallible<Parts>;
    async fn write(&mut self, wanted: &Parts, names: &[Name], is_original: bool) -> Fallible;
    fn is_lock_timeout(failure: &Failure) -> bool;
    /// Whether the server is not up, or has no such database.
    fn is_absence(failure: &Failure) -> bool;
}

/// It has a runtime of its own, so that it can still put data back while the caller's is being dropped.
pub(super) struct Server<C> {
    address: Address,
    folder: PathBuf,
    open: Option<(C, Runtime)>,
}

impl<C: Client> Server<C> {
    pub fn new(address: Address, folder: &Path) -> Self {
        Self { address, folder: folder.to_owned(), open: None }
    }

    /// A failure closes the connection, which ends its transaction.
    fn call<T>(&mut self, call: impl AsyncFnOnce(&mut C) -> Fallible<T>) -> Fallible<T> {
        let late = |limit: Duration| format!("the database did not answer in {} s", limit.as_secs());
        let (mut client, runtime) = match self.open.take() {
            Some(open) => open,
            None => {
                let runtime = Builder::new_current_thread().enable_all().build()?;
                let connecting =
                    async { timeout(CONNECT_LIMIT, C::connect(&self.address, &self.folder)).await };
                (runtime.block_on(connecting).map_err(|_| late(CONNECT_LIMIT))??, runtime)
            }
        };
        let result = runtime.block_on(async { timeout(CALL_LIMIT, call(&mut client)).await });
        let result = result.map_err(|_| late(CALL_LIMIT))?;
        let value =
            result.map_err(|failure| if C::is_lock_timeout(&failure) { locked() } else { failure })?;
        self.open = Some((client, runtime));
        Ok(value)
    }
}

impl<C: Client> Store for Server<C> {
    fn check_size(&mut self) -> Fallible {
        self.call(C::check_size)
    }

    fn check_rights(&mut self) -> Fallible {
        self.call(C::check_rights)
    }

    fn stamps(&mut self) -> Fallible<Stamps> {
        // Every job begins here, so this is where a connection that the server has closed is replaced.
        let was_open = self.open.is_some();
        match self.call(C::stamps) {
            Err(failure) if was_open && failure.to_string() != locked().to_string() => self.call(C::stamps),
            result => result,
        }
    }

    fn read(&mut self, names: &[Name]) -> Fallible<Parts> {
        self.call(async |client| client.read(names).await)
    }

    fn write(&mut self, wanted: &Parts, names: &[Name], is_original: bool) -> Fallible {
        self.call(async |client| client.write(wanted, names, is_original).await)
    }

    fn is_absent(&mut self) -> bool {
        self.call(async |_| Ok(())).is_err_and(|failure| C::is_absence(&failure))
    }

    fn disconnect(&mut self) {
        self.open = None;
    }
}

/// Runs `job` where a [`Server`] may be used and dropped, which is not on a thread that drives async code.
pub(super) fn off_runtime<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(job).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The wanted rows that a table has not been seen to hold.
pub(super) struct Missing<'a> {
    wanted: &'a Blob,
    counts: FxHashMap<u128, usize>,
}

impl<'a> Missing<'a> {
    pub fn new(wanted: &'a Blob) -> Self {
        let mut counts = FxHashMap::default();
        wanted.rows().for_each(|row| *counts.entry(xxh3_128(row)).or_default() += 1);
        Self { wanted, counts }
    }

    /// Whether `row` is one of them. If so, it no longer is.
    pub fn take(&mut self, row: &[u8]) -> bool {
        self.counts.get_mut(&xxh3_128(row)).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    pub fn rows(mut self) -> impl Iterator<Item = &'a [u8]> {
        self.wanted.rows().filter(move |row| self.take(row))
    }
}

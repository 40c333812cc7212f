//! Bytes kept as chunks that all snapshots in a process share, so that each costs only what differs.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_128;

/// A multiple of SQLite's usual page size, so that a changed page changes one chunk.
const CHUNK_SIZE: usize = 32 * 1024;
/// The mean number of rows in a chunk, unless they are long.
const CHUNK_ROWS: u128 = 128;

static POOL: Mutex<Pool> = Mutex::new(Pool { chunks: BTreeMap::new(), sweep_at: 0 });

struct Pool {
    chunks: BTreeMap<u128, Weak<Chunk>>,
    sweep_at: usize,
}

struct Chunk {
    hash: u128,
    bytes: Bytes,
}

/// The content of a file, or the rows of a table with a line for each.
#[derive(Clone)]
pub(super) struct Blob {
    digest: u128,
    chunks: Arc<[Arc<Chunk>]>,
}

impl Blob {
    pub fn read(mut source: impl Read) -> io::Result<Self> {
        let (mut chunks, mut buffer) = (Vec::new(), Vec::with_capacity(CHUNK_SIZE));
        while source.by_ref().take(CHUNK_SIZE as u64).read_to_end(&mut buffer)? > 0 {
            chunks.push(shared(&buffer));
            buffer.clear();
        }
        Ok(Self::new(chunks))
    }

    fn new(chunks: Vec<Arc<Chunk>>) -> Self {
        let hashes: Vec<u8> = chunks.iter().flat_map(|chunk| chunk.hash.to_le_bytes()).collect();
        Self { digest: xxh3_128(&hashes), chunks: chunks.into() }
    }

    pub fn digest(&self) -> u128 {
        self.digest
    }

    /// Each chunk with its hash.
    pub fn chunks(&self) -> impl Iterator<Item = (u128, &[u8])> {
        self.chunks.iter().map(|chunk| (chunk.hash, &chunk.bytes[..]))
    }

    pub fn len(&self) -> usize {
        self.chunks().map(|(_, bytes)| bytes.len()).sum()
    }

    pub fn write_to(&self, mut target: impl Write) -> io::Result<()> {
        self.chunks().try_for_each(|(_, bytes)| target.write_all(bytes))
    }

    /// The lines of a blob that [`Rows`] made, each with its end.
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks().flat_map(|(_, bytes)| bytes.split_inclusive(|byte| *byte == b'\n'))
    }

    /// The same for the same rows in any order.
    pub fn digest_of_rows(&self) -> u128 {
        self.rows().map(xxh3_128).fold(0, u128::wrapping_add)
    }
}

/// Collects a table's rows. The rows themselves say where a chunk ends, so one that is added shifts no others.
#[derive(Default)]
pub(super) struct Rows {
    chunks: Vec<Arc<Chunk>>,
    open: Vec<u8>,
}

impl Rows {
    /// `row` ends with its only line end.
    pub fn push(&mut self, row: &[u8]) {
        self.open.extend_from_slice(row);
        if xxh3_128(row).is_multiple_of(CHUNK_ROWS) || self.open.len() > 8 * CHUNK_SIZE {
            self.chunks.push(shared(&self.open));
            self.open.clear();
        }
    }

    pub fn finish(mut self) -> Blob {
        self.chunks.extend((!self.open.is_empty()).then(|| shared(&self.open)));
        Blob::new(self.chunks)
    }
}

fn shared(bytes: &[u8]) -> Arc<Chunk> {
    let hash = xxh3_128(bytes);
    let fresh = || Arc::new(Chunk { hash, bytes: Bytes::copy_from_slice(bytes) });
    // In a forked child the lock may belong to a thread that is gone.
    let Some(mut pool) = POOL.try_lock_for(Duration::from_millis(5)) else { return fresh() };
    if let Some(known) = pool.chunks.get(&hash).and_then(Weak::upgrade) {
        return known;
    }
    if pool.chunks.len() >= pool.sweep_at {
        pool.chunks.retain(|_, chunk| chunk.strong_count() > 0);
        pool.sweep_at = 2 * pool.chunks.len() + 1024;
    }
    let chunk = fresh();
    pool.chunks.insert(hash, Arc::downgrade(&chunk));
    chunk
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.chunks.iter().map(|chunk| &chunk.bytes))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let chunks = Vec::<Bytes>::deserialize(deserializer)?;
        Ok(Self::new(chunks.into_iter().map(|bytes| shared(&bytes)).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_added_at_the_start_leaves_the_later_chunks_shared() {
        let table = |first: u32| {
            let mut rows = Rows::default();
            (first..5000).for_each(|id| rows.push(format!("{id}\n").as_bytes()));
            rows.finish()
        };
        let (before, after) = (table(1), table(0));
        let is_new = |chunk: &&Arc<Chunk>| !before.chunks.iter().any(|old| old.hash == chunk.hash);
        assert!(after.chunks.len() > 10);
        assert_eq!(after.chunks.iter().filter(is_new).count(), 1);
        assert_eq!(after.rows().count(), 5000);
    }
}

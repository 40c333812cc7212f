//! The DevTools protocol over the browser's pipe: JSON messages, each ended by a zero byte.
//!
//! chromiumoxide supplies the typed commands. Its own connection needs a debugging port, which would
//! leave the browser running after its parent is killed, and it drops replies that it cannot parse.

use std::io;
use std::os::fd::OwnedFd;

use chromiumoxide::Method;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

const READ_SIZE: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Connection {
    reader: pipe::Receiver,
    writer: pipe::Sender,
    inbox: Vec<u8>,
    /// The inbox is used up to `taken`, and has no end of a message between there and `searched`.
    taken: usize,
    searched: usize,
    outbox: Vec<u8>,
    last_id: u64,
    /// The commands whose replies are wanted, with those replies that have come.
    replies: FxHashMap<u64, Option<Message>>,
}

/// A reply if it has an id, and else an event.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Message {
    pub id: Option<u64>,
    pub result: Option<Box<RawValue>>,
    pub error: Value,
    pub method: String,
    pub params: Option<Box<RawValue>>,
    pub session_id: Option<String>,
}

/// A command of the protocol.
pub(crate) trait Command: Method + Serialize {}

impl<C: Method + Serialize> Command for C {}

impl Connection {
    pub fn new(reads: OwnedFd, writes: OwnedFd) -> io::Result<Self> {
        let (reader, writer) = (pipe::Receiver::from_owned_fd(reads)?, pipe::Sender::from_owned_fd(writes)?);
        let (inbox, outbox, replies) = Default::default();
        Ok(Self { reader, writer, inbox, taken: 0, searched: 0, outbox, last_id: 0, replies })
    }

    /// Queues a command and gives its id. Commands go out together, with the next [`Self::receive`].
    pub fn send<C: Command>(&mut self, session: Option<&str>, command: &C) -> u64 {
        #[derive(Serialize)]
        struct Envelope<'a, C> {
            id: u64,
            method: &'a str,
            params: &'a C,
            #[serde(rename = "sessionId", skip_serializing_if = "Option::is_none")]
            session: Option<&'a str>,
        }
        self.last_id += 1;
        let envelope = Envelope { id: self.last_id, method: &command.identifier(), params: command, session };
        serde_json::to_writer(&mut self.outbox, &envelope).expect("commands are plain data");
        self.outbox.push(0);
        self.last_id
    }

    /// Queues a command whose reply is wanted.
    pub fn request(&mut self, session: Option<&str>, command: &impl Command) -> u64 {
        let id = self.send(session, command);
        self.replies.insert(id, None);
        id
    }

    /// Keeps `message` if it is a wanted reply, and else gives it back.
    pub fn keep_reply(&mut self, message: Message) -> Option<Message> {
        let Some(reply) = message.id.and_then(|id| self.replies.get_mut(&id)) else { return Some(message) };
        *reply = Some(message);
        None
    }

    pub fn is_answered(&self, id: u64) -> bool {
        self.replies.get(&id).is_none_or(Option::is_some)
    }

    pub fn take_reply(&mut self, id: u64) -> Option<Message> {
        self.replies.remove(&id).flatten()
    }

    /// Forgets the commands of a step that was cut short.
    pub fn forget_replies(&mut self) {
        self.replies.clear();
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        while !self.outbox.is_empty() {
            let written = self.writer.write(&self.outbox).await?;
            self.outbox.drain(..written);
        }
        Ok(())
    }

    /// The next message. Dropping the future loses nothing.
    pub async fn receive(&mut self) -> io::Result<Message> {
        self.flush().await?;
        loop {
            if let Some(length) = self.inbox[self.searched..].iter().position(|byte| *byte == 0) {
                let (start, end) = (self.taken, self.searched + length);
                (self.taken, self.searched) = (end + 1, end + 1);
                let bytes = &mut self.inbox[start..end];
                replace_lone_surrogates(bytes);
                return serde_json::from_str(&String::from_utf8_lossy(bytes)).map_err(io::Error::other);
            }
            self.inbox.drain(..self.taken);
            (self.taken, self.searched) = (0, self.inbox.len());
            self.inbox.reserve(READ_SIZE);
            if self.reader.read_buf(&mut self.inbox).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }
}

/// Replaces each escaped half of a surrogate pair that stands alone, as when a page cuts an emoji in
/// two. JavaScript strings can hold one, and Rust's cannot.
pub(crate) fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], index: usize| {
        let digits = json.get(index..index + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut index = 0;
    while let Some(offset) = json.get(index..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\')) {
        index += offset;
        match unit_at(json, index) {
            Some(0xd800..=0xdbff) if matches!(unit_at(json, index + 6), Some(0xdc00..=0xdfff)) => index += 12,
            Some(0xd800..=0xdfff) => json[index + 2..index + 6].copy_from_slice(b"fffd"),
            _ => index += 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_javascript_string_is_read(
            units in prop::collection::vec(prop::sample::select(vec![0xd83du16, 0xde80, 0x5c, 0x75, 0x64, 0x38]), 0..12)
        ) {
            let escape = |unit: &u16| match unit {
                0x5c => "\\\\".to_owned(),
                0..0x80 => char::from(*unit as u8).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            let mut json = format!("\"{}\"", units.iter().map(escape).collect::<String>()).into_bytes();
            replace_lone_surrogates(&mut json);
            prop_assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}

//! One env's use of the browser's pipe: its commands, and the replies and events that are meant for it.
//!
//! chromiumoxide supplies the typed commands. Its own connection needs a debugging port, which would
//! leave the browser running after its parent is killed, and it drops replies that it cannot parse.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Poll, ready};

use chromiumoxide::cdp::browser_protocol::headless_experimental::BeginFrameParams;
use chromiumoxide::cdp::browser_protocol::target::DisposeBrowserContextParams;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::net::unix::pipe;

use super::frames::Frame;
use super::message::{AnyCommand, Command, Message, encode};
use super::pipe::Pipe;
use super::routes::{Member, command_id};

/// Dropping it closes the browser contexts that it has made.
#[derive(Debug)]
pub(crate) struct Connection {
    pipe: Arc<Mutex<Pipe>>,
    member: Member,
    /// These two only tell this env's runtime when the pipe is ready.
    readable: pipe::Receiver,
    writable: pipe::Sender,
    outbox: Vec<u8>,
    /// They go out after the other commands, when it is their turn.
    frames: Vec<Frame>,
    sent: u64,
    /// The commands whose replies are wanted, with those replies that have come.
    replies: FxHashMap<u64, Option<Message>>,
    /// A forked copy of this value must leave the pipe alone.
    owner: u32,
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            let mut pipe = self.pipe.lock();
            pipe.queue(&mut self.outbox, &mut Vec::new());
            pipe.leave(self.member);
        }
    }
}

impl Connection {
    pub fn new(pipe: Arc<Mutex<Pipe>>) -> io::Result<Self> {
        let (member, reads, writes) = pipe.lock().join()?;
        // This also makes the pipe's own ends non-blocking, since they are the same open files.
        let (readable, writable) =
            (pipe::Receiver::from_owned_fd(reads)?, pipe::Sender::from_owned_fd(writes)?);
        let (outbox, frames, sent, replies) = Default::default();
        Ok(Self {
            pipe,
            member,
            readable,
            writable,
            outbox,
            frames,
            sent,
            replies,
            owner: std::process::id(),
        })
    }

    /// Queues a command and gives its id. Commands go out together, with the next [`Self::receive`].
    pub fn send<C: Command>(&mut self, session: Option<&str>, command: &C) -> u64 {
        if session.is_none() && command.identifier() == DisposeBrowserContextParams::IDENTIFIER {
            let params = AnyCommand::of(command).params;
            self.pipe.lock().forget_context(params["browserContextId"].as_str().unwrap_or_default());
        }
        self.sent += 1;
        let id = command_id(self.member, self.sent);
        if command.identifier() == BeginFrameParams::IDENTIFIER {
            let mut frame =
                Frame { id, session: session.unwrap_or_default().to_owned(), command: Vec::new() };
            encode(&mut frame.command, id, session, command);
            self.frames.push(frame);
        } else {
            encode(&mut self.outbox, id, session, command);
        }
        id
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

    /// Keeps envs from joining a browser that seems stuck, this one included if it starts again.
    pub fn retire_browser(&self) {
        self.pipe.lock().retire();
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        while self.pipe.lock().queue(&mut self.outbox, &mut self.frames) {
            self.writable.writable().await?;
            unless_blocked(self.writable.try_io(|| self.pipe.lock().write()))?;
        }
        Ok(())
    }

    /// The next message. Dropping the future loses nothing. An error says why no more will come.
    pub async fn receive(&mut self) -> io::Result<Message> {
        self.flush().await?;
        poll_fn(|context| {
            loop {
                if let Some(message) = self.pipe.lock().take(self.member, context.waker())? {
                    return Poll::Ready(Ok(message));
                }
                ready!(self.readable.poll_read_ready(context))?;
                unless_blocked(self.readable.try_io(|| self.pipe.lock().read(self.member)))?;
            }
        })
        .await
    }
}

fn unless_blocked(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::WouldBlock { Ok(()) } else { Err(error) })
}

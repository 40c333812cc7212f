//! The browser's pair of pipes, which several envs may share.
//!
//! No thread serves them. Whichever env is waiting reads what has come, and puts each message into its owner's
//! inbox. So a lone env pays for no hand-over between threads, and an idle one holds up nobody.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::task::Waker;
use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::fetch::FailRequestParams;
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use chromiumoxide::cdp::browser_protocol::target::{DetachFromTargetParams, DisposeBrowserContextParams};
use chromiumoxide::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use rustc_hash::FxHashMap;
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use super::frames::{Frame, FrameQueue};
use super::message::{Command, Message, decode, encode};
use super::routes::{Member, NOBODY, Routes, Subject};

const READ_SIZE: usize = 1 << 16;
/// An env is dropped from the browser if this many bytes come for it while it reads none.
const MOST_UNREAD: usize = 32 << 20;
/// How long a paused request waits for its frame to be announced, which another process does.
const CLAIM_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Pipe {
    reader: OwnedFd,
    writer: OwnedFd,
    /// The start of a message whose end has not come.
    incoming: Vec<u8>,
    /// Whole messages, so that those of two envs never mix.
    outgoing: Vec<u8>,
    inboxes: FxHashMap<Member, Inbox>,
    routes: Routes,
    frames: FrameQueue,
    /// Paused requests of frames that nobody is known to own.
    unclaimed: Vec<(Instant, Message)>,
    last_member: Member,
    is_retired: bool,
    has_ended: bool,
}

#[derive(Debug, Default)]
struct Inbox {
    messages: VecDeque<Message>,
    /// The bytes that have come since the member last took a message.
    unread: usize,
    waker: Option<Waker>,
}

impl Pipe {
    pub fn new(reader: OwnedFd, writer: OwnedFd) -> Self {
        let (incoming, outgoing, inboxes, routes, unclaimed, is_retired, has_ended) = Default::default();
        let last_member = NOBODY;
        Self {
            reader,
            writer,
            incoming,
            outgoing,
            inboxes,
            routes,
            frames: FrameQueue::default(),
            unclaimed,
            last_member,
            is_retired,
            has_ended,
        }
    }

    /// How many envs use it. `None` if it takes no more.
    pub fn members(&self) -> Option<usize> {
        (!self.is_retired && !self.has_ended && self.last_member < Member::MAX).then_some(self.inboxes.len())
    }

    /// Lets the envs that use it go on, but takes no more.
    pub fn retire(&mut self) {
        self.is_retired = true;
    }

    /// Queues a command of no env's, whose reply is dropped.
    pub fn send(&mut self, session: Option<&str>, command: &impl Command) {
        encode(&mut self.outgoing, NOBODY.into(), session, command);
    }

    /// A new member, with copies of the reading and the writing end, by which it learns when they are ready.
    pub(super) fn join(&mut self) -> io::Result<(Member, OwnedFd, OwnedFd)> {
        let (reader, writer) = (self.reader.try_clone()?, self.writer.try_clone()?);
        self.last_member = self.last_member.checked_add(1).ok_or(io::ErrorKind::QuotaExceeded)?;
        self.inboxes.insert(self.last_member, Inbox::default());
        Ok((self.last_member, reader, writer))
    }

    /// Closes a member's contexts, with their tabs and workers.
    pub(super) fn leave(&mut self, member: Member) {
        self.inboxes.remove(&member);
        for context in self.routes.forget_member(member) {
            self.send(None, &DisposeBrowserContextParams::new(context));
        }
        // If the pipe is full, the next member to write sends the rest.
        let _ = self.write();
    }

    pub(super) fn forget_context(&mut self, context: &str) {
        self.routes.forget_context(context);
    }

    /// Takes `commands` and then `frames`, and tells whether anything is waiting to be written.
    pub(super) fn queue(&mut self, commands: &mut Vec<u8>, frames: &mut Vec<Frame>) -> bool {
        self.outgoing.append(commands);
        frames.drain(..).for_each(|frame| self.frames.push(frame));
        self.queue_next_frame();
        !self.outgoing.is_empty()
    }

    /// Writes until all is written or the pipe is full, which is `WouldBlock`.
    pub(super) fn write(&mut self) -> io::Result<()> {
        while !self.outgoing.is_empty() {
            match rustix::io::write(&self.writer, &self.outgoing) {
                Ok(written) => drop(self.outgoing.drain(..written)),
                Err(Errno::AGAIN) => return Err(io::ErrorKind::WouldBlock.into()),
                Err(_) => return Err(self.end()),
            }
        }
        Ok(())
    }

    /// A member's next message. If there is none, `waker` is woken when there is.
    pub(super) fn take(&mut self, member: Member, waker: &Waker) -> io::Result<Option<Message>> {
        let Some(inbox) = self.inboxes.get_mut(&member) else {
            let most = MOST_UNREAD >> 20;
            return Err(io::Error::other(format!("the page sent over {most} MB while its env was idle")));
        };
        let message = inbox.messages.pop_front();
        (inbox.unread, inbox.waker) = (0, message.is_none().then(|| waker.clone()));
        if message.is_none() && self.has_ended { Err(self.end()) } else { Ok(message) }
    }

    /// Reads once, for `reader` and everybody else. `WouldBlock` says that this has left the pipe empty.
    pub(super) fn read(&mut self, reader: Member) -> io::Result<()> {
        // It is awake, and looks into its inbox next.
        self.inboxes.get_mut(&reader).and_then(|inbox| inbox.waker.take());
        let mut searched = self.incoming.len();
        self.incoming.reserve(READ_SIZE);
        let is_full = match rustix::io::read(&self.reader, spare_capacity(&mut self.incoming)) {
            Ok(1..) => self.incoming.len() == self.incoming.capacity(),
            Err(Errno::AGAIN) => return Err(io::ErrorKind::WouldBlock.into()),
            Ok(0) | Err(_) => return Err(self.end()),
        };
        let mut start = 0;
        while let Some(length) = self.incoming[searched..].iter().position(|byte| *byte == 0) {
            let end = searched + length;
            let message = decode(&mut self.incoming[start..end]).map_err(|_| self.end())?;
            self.route(message, end - start);
            (start, searched) = (end + 1, end + 1);
        }
        self.incoming.drain(..start);
        self.settle_claims();
        self.queue_next_frame();
        let _ = self.write();
        if is_full { Ok(()) } else { Err(io::ErrorKind::WouldBlock.into()) }
    }

    fn queue_next_frame(&mut self) {
        self.outgoing.extend_from_slice(self.frames.next(Instant::now()).unwrap_or_default());
    }

    fn route(&mut self, message: Message, size: usize) {
        if let Some(id) = message.id {
            self.frames.on_reply(id);
        } else if message.method == "Target.detachedFromTarget" {
            self.frames.on_detached(&Subject::of(&message).session_id);
        }
        // While it has had only one member, all is that one's: also the tabs of a browser that it attached to.
        let only = (self.last_member == 1).then_some(1);
        match (self.routes.follow(&message).or(only), message.method.as_str()) {
            (Some(member), _) => self.deliver(member, message, size),
            (None, "Fetch.requestPaused" | "Fetch.authRequired") => {
                self.unclaimed.push((Instant::now() + CLAIM_LIMIT, message));
            }
            (None, "Target.attachedToTarget") => {
                let session = Subject::of(&message).session_id;
                self.send(Some(&session), &RunIfWaitingForDebuggerParams::default());
                let detach = DetachFromTargetParams::builder().session_id(session).build();
                self.send(message.session_id.as_deref(), &detach);
            }
            (None, _) => {}
        }
    }

    fn deliver(&mut self, member: Member, message: Message, size: usize) {
        match self.inboxes.get_mut(&member) {
            Some(inbox) if inbox.unread <= MOST_UNREAD => {
                inbox.unread += size;
                inbox.messages.push_back(message);
                inbox.waker.take().into_iter().for_each(Waker::wake);
            }
            Some(_) => {
                tracing::info!("closing the page of an idle env, which has sent too much to keep");
                self.leave(member);
            }
            // It may have left while the browser was making a context for it.
            None if member != NOBODY => self.leave(member),
            None => {}
        }
    }

    /// Hands over the paused requests whose frames are known by now, and fails those that have waited too long.
    fn settle_claims(&mut self) {
        for (deadline, message) in std::mem::take(&mut self.unclaimed) {
            match self.routes.follow(&message) {
                Some(member) => self.deliver(member, message, 0),
                None if Instant::now() < deadline => self.unclaimed.push((deadline, message)),
                None => {
                    tracing::debug!("failing a request whose frame belongs to no env");
                    let request = Subject::of(&message).request_id;
                    self.send(None, &FailRequestParams::new(request, ErrorReason::Aborted));
                }
            }
        }
    }

    fn end(&mut self) -> io::Error {
        self.has_ended = true;
        self.inboxes.values_mut().filter_map(|inbox| inbox.waker.take()).for_each(Waker::wake);
        io::Error::other("its process ended")
    }
}

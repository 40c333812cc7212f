//! An SMTP server that accepts every mail, and passes none on.

use std::io;
use std::sync::Arc;

use smtp_proto::request::receiver::DataReceiver;
use smtp_proto::{AUTH_LOGIN, Request};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::mail::ENVELOPE_HEADER;

const LONGEST_LINE: u64 = 4096;
const MOST_BYTES: usize = 32 << 20;
const MOST_RECIPIENTS: usize = 1000;
/// An app that is set up for a real server may insist on logging in.
const EXTENSIONS: &str = "250-domgym\r\n250-8BITMIME\r\n250-SMTPUTF8\r\n250 AUTH PLAIN LOGIN";

/// Keeps a message, whose first headers name the envelope's recipients.
pub(super) type Keep = Arc<dyn Fn(&[u8]) -> io::Result<()> + Send + Sync>;

pub(super) async fn serve(listener: TcpListener, keep: Keep) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(Client(BufReader::new(stream)).converse(keep.clone()))),
            Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
        }
    }
}

struct Client(BufReader<TcpStream>);

impl Client {
    async fn converse(mut self, keep: Keep) -> io::Result<()> {
        let (mut reply, mut recipients) = ("220 domgym ESMTP", Vec::new());
        loop {
            let line = self.ask(reply).await?;
            reply = match Request::parse(&mut line.iter()) {
                Ok(Request::Ehlo { .. }) => EXTENSIONS,
                Ok(Request::Helo { .. } | Request::Noop { .. }) => "250 OK",
                Ok(Request::Mail { .. } | Request::Rset) => {
                    recipients.clear();
                    "250 OK"
                }
                Ok(Request::Rcpt { .. }) if recipients.len() == MOST_RECIPIENTS => "452 Too many recipients",
                Ok(Request::Rcpt { to }) => {
                    recipients.push(format!("{ENVELOPE_HEADER}: {}\r\n", to.address));
                    "250 OK"
                }
                Ok(Request::Auth { mechanism, initial_response }) => {
                    let prompts: &[&str] = match mechanism {
                        AUTH_LOGIN => &["334 VXNlcm5hbWU6", "334 UGFzc3dvcmQ6"],
                        _ => &["334 "],
                    };
                    for prompt in &prompts[usize::from(!initial_response.is_empty())..] {
                        self.ask(prompt).await?;
                    }
                    "235 Authenticated"
                }
                Ok(Request::Data) if recipients.is_empty() => "503 No recipient",
                Ok(Request::Data) => {
                    match self.receive(std::mem::take(&mut recipients).concat().into()).await? {
                        Some(message) if keep(&message).is_ok() => "250 OK",
                        Some(_) => "451 It could not be stored",
                        None => "552 It is larger than 32 MB",
                    }
                }
                Ok(Request::StartTls) => "454 This sink has no TLS",
                Ok(Request::Quit) => return self.say("221 Bye").await,
                Ok(_) => "502 Not implemented",
                Err(_) => "501 Syntax error",
            };
        }
    }

    async fn say(&mut self, reply: &str) -> io::Result<()> {
        self.0.write_all(format!("{reply}\r\n").as_bytes()).await
    }

    async fn ask(&mut self, reply: &str) -> io::Result<Vec<u8>> {
        self.say(reply).await?;
        let mut line = Vec::new();
        (&mut self.0).take(LONGEST_LINE).read_until(b'\n', &mut line).await?;
        if line.ends_with(b"\n") { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// `message` with the client's data added, unless that is too large.
    async fn receive(&mut self, mut message: Vec<u8>) -> io::Result<Option<Vec<u8>>> {
        self.say("354 Go on").await?;
        let (mut receiver, mut fits) = (DataReceiver::new(), true);
        loop {
            let chunk = self.0.fill_buf().await?;
            if chunk.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let mut rest = chunk.iter();
            let is_whole = receiver.ingest(&mut rest, &mut message);
            let used = chunk.len() - rest.len();
            self.0.consume(used);
            if message.len() > MOST_BYTES {
                (fits, message) = (false, Vec::new());
            }
            if is_whole {
                return Ok(fits.then_some(message));
            }
        }
    }
}

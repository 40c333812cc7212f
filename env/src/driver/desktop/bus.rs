//! The accessibility bus (AT-SPI over D-Bus): calls on an app's objects, and a count of its events.

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;
use zbus::{Connection, DynamicType, MessageStream, OwnedObjectPath, OwnedVariant, Type, Variant};

use crate::driver::sandbox::{BUS, Sandbox, USER};

pub(super) const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
pub(super) const COMPONENT: &str = "org.a11y.atspi.Component";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const REGISTRY: &str = "org.a11y.atspi.Registry";

/// One object of one app: the app's name on the bus, and a path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Object(pub String, pub String);

/// How an object comes over the bus.
pub(super) type Reference = (String, OwnedObjectPath);

impl From<Reference> for Object {
    fn from((name, path): Reference) -> Self {
        Self(name, path.to_string())
    }
}

pub(super) struct Bus {
    connection: Connection,
    events: Arc<AtomicU64>,
    /// Replies wait behind events that nobody takes, so a task takes them.
    counter: JoinHandle<()>,
}

impl Bus {
    /// Turns accessibility on. Apps look for it when they start, so this must come first.
    pub async fn connect(sandbox: &Sandbox) -> zbus::Result<Self> {
        let open = async |path: &str| {
            let stream = UnixStream::connect(sandbox.path(path))?;
            zbus::connection::Builder::unix_stream(stream).user_id(USER).build().await
        };
        let (session, launcher, path) = (open(BUS).await?, Some("org.a11y.Bus"), "/org/a11y/bus");
        let enabled = ("org.a11y.Status", "IsEnabled", Variant::from(true));
        session.call_method(launcher, path, Some(PROPERTIES), "Set", &enabled).await?;
        let address: String =
            session.call_method(launcher, path, launcher, "GetAddress", &()).await?.body().deserialize()?;
        let socket = address.strip_prefix("unix:path=").and_then(|rest| rest.split(',').next());
        let connection =
            open(socket.ok_or(std::io::Error::other("at-spi2-core is older than 2.44"))?).await?;

        let mut stream = MessageStream::for_match_rule("type='signal'", &connection, None).await?;
        let events = Arc::new(AtomicU64::new(0));
        let count = events.clone();
        let counter = tokio::spawn(async move {
            while stream.next().await.is_some() {
                count.fetch_add(1, Ordering::Relaxed);
            }
        });
        let bus = Self { connection, events, counter };
        // Apps send only the events that somebody has asked for.
        for class in ["object:", "window:"] {
            let path = "/org/a11y/atspi/registry";
            bus.connection.call_method(Some(REGISTRY), path, Some(REGISTRY), "RegisterEvent", &class).await?;
        }
        Ok(bus)
    }

    pub fn events(&self) -> u64 {
        self.events.load(Ordering::Relaxed)
    }

    /// The root of each app that is running.
    pub async fn apps(&self) -> Vec<Object> {
        self.children(&Object(REGISTRY.into(), "/org/a11y/atspi/accessible/root".into())).await
    }

    pub async fn children(&self, object: &Object) -> Vec<Object> {
        let children: Option<Vec<Reference>> = self.call(object, ACCESSIBLE, "GetChildren", &()).await;
        children.into_iter().flatten().map(Object::from).collect()
    }

    /// `None` if the object has gone, or lacks the interface.
    pub async fn call<T: DeserializeOwned + Type>(
        &self,
        Object(name, path): &Object,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + DynamicType + Sync),
    ) -> Option<T> {
        let reply =
            self.connection.call_method(Some(&**name), &**path, Some(interface), method, arguments).await;
        reply.ok()?.body().deserialize().ok()
    }

    pub async fn property<T: TryFrom<OwnedVariant>>(
        &self,
        object: &Object,
        interface: &str,
        name: &str,
    ) -> Option<T> {
        self.call::<OwnedVariant>(object, PROPERTIES, "Get", &(interface, name)).await?.try_into().ok()
    }
}

impl Drop for Bus {
    fn drop(&mut self) {
        self.counter.abort();
    }
}

//! Receives the app's callbacks on a loopback port.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use axum::Router;
use axum::body::Bytes;
use axum::http::{Method, Uri};
use domgym_env::network::Call;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::MOST_VALUES;
use crate::error::{Error, Result};

/// Answers 200 to everything, until it is dropped.
pub struct Callbacks {
    pub url: String,
    received: Arc<Mutex<VecDeque<Call>>>,
    _stop: oneshot::Sender<()>,
}

impl Callbacks {
    /// Port 0 is any free one. All who name one port share its listener.
    pub fn on(port: u16) -> Result<Arc<Self>> {
        static LISTENING: Mutex<BTreeMap<u16, Arc<Callbacks>>> = Mutex::new(BTreeMap::new());
        if port == 0 {
            return Self::listen(port).map(Arc::new);
        }
        Ok(match LISTENING.lock().unwrap_or_else(PoisonError::into_inner).entry(port) {
            Entry::Occupied(listening) => listening.get().clone(),
            Entry::Vacant(place) => place.insert(Self::listen(port)?.into()).clone(),
        })
    }

    /// It has a thread of its own, so that it answers while the run is busy.
    fn listen(port: u16) -> Result<Self> {
        let refused =
            |error| Error::could_not_run(format!("cannot listen for callbacks on 127.0.0.1:{port}: {error}"));
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
        let url = format!("http://{}", listener.local_addr().map_err(refused)?);
        listener.set_nonblocking(true).map_err(refused)?;
        let received = Arc::<Mutex<VecDeque<Call>>>::default();
        let kept = received.clone();
        let router = Router::new().fallback(async move |method: Method, uri: Uri, body: Bytes| {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            if kept.len() > MOST_VALUES {
                kept.pop_front();
            }
            let (method, url, time) = (method.to_string(), uri.to_string(), SystemTime::now());
            let request = String::from_utf8_lossy(&body).into_owned();
            kept.push_back(Call { time, ..Call::new(method, url, request, 200) });
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(refused)?;
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            let Ok(listener) = TcpListener::from_std(listener) else { return };
            tokio::select! {
                _ = axum::serve(listener, router).into_future() => {}
                _ = stopped => {}
            }
        };
        std::thread::Builder::new().spawn(move || runtime.block_on(serve)).map_err(refused)?;
        Ok(Self { url, received, _stop: stop })
    }

    pub fn received_since(&self, time: SystemTime) -> Vec<Call> {
        let received = self.received.lock().unwrap_or_else(PoisonError::into_inner);
        received.iter().filter(|call| call.time >= time).cloned().collect()
    }
}

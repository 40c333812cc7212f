//! Saves what the values of an episode depend on, for a snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::ChaCha8Rng;

use super::{DataSets, Values};
use crate::error::{Error, Result};

impl Values {
    pub fn save(&self) -> Vec<u8> {
        let Self { rng, data: _, today, fields, account, remade, spent_edges, has_mailed_code: _ } = self;
        let rng = rng.serialize_state().to_vec();
        let parts = (rng, today.to_string(), fields, account, remade, &*spent_edges.lock());
        rmp_serde::to_vec(&parts).expect("plain data can be written")
    }

    pub fn load(saved: &[u8], data: &DataSets) -> Result<Self> {
        let read = || {
            let (rng, today, fields, account, remade, spent): (Vec<u8>, String, _, _, _, BTreeMap<_, _>) =
                rmp_serde::from_slice(saved).ok()?;
            let (rng, today) = (ChaCha8Rng::deserialize_state(&rng.try_into().ok()?), today.parse().ok()?);
            let spent_edges = Arc::new(Mutex::new(spent));
            Some(Self {
                rng,
                data: data.clone(),
                today,
                fields,
                account,
                remade,
                spent_edges,
                has_mailed_code: false,
            })
        };
        read().ok_or_else(|| Error::InvalidSetting("the snapshot is damaged".into()))
    }
}

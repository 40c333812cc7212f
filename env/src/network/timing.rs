//! How fast the app was: its answers, and its pages.

use std::time::{Duration, SystemTime};

use serde::Deserialize;

/// How long the app took to answer one request. The browser's network process measures it, so that a busy page adds nothing.
#[derive(Debug, Clone, PartialEq)]
pub struct Timing {
    /// Such as `POST`.
    pub method: String,
    /// The address in full.
    pub url: String,
    /// Whether it is for a script, a style sheet, a picture or the like, and not for a page or a script's data.
    pub is_asset: bool,
    /// When the browser began to connect, or with a connection open to send.
    pub sent: SystemTime,
    /// From then until the answer's headers had come, or until it failed.
    pub latency: Duration,
    /// `None` if no answer came.
    pub status: Option<u16>,
    /// Whether the page stopped waiting, so that the app would have taken longer still.
    pub was_abandoned: bool,
}

/// The Web Vitals of one document so far. Times are in milliseconds.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Vitals {
    /// When it began to load, which tells it from any other.
    pub origin: f64,
    /// The address that it was loaded from.
    pub url: String,
    /// Time to First Byte.
    pub ttfb: Option<f64>,
    /// First Contentful Paint.
    pub fcp: Option<f64>,
    /// Largest Contentful Paint.
    pub lcp: Option<f64>,
    /// Interaction to Next Paint, once it has had an interaction.
    pub inp: Option<f64>,
    /// Cumulative Layout Shift.
    pub cls: Option<f64>,
}

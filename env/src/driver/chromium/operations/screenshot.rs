//! Takes a screenshot, and paints over the secrets in it. The page says where its texts are, and is not changed.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::page::CaptureScreenshotParams;
use image::codecs::png::PngDecoder;
use image::{DynamicImage, RgbImage};
use ndarray::{Array3, s};
use serde_json::{Value, json};

use super::read::{observed_frames, transformed};
use super::touch::Screen;
use super::{Browser, Interrupt, Result, text, unless_gone, unless_stale};
use crate::config::Clock;
use crate::driver::chromium::painter::Pace;
use crate::driver::picture;

/// The viewport as a PNG.
pub(crate) async fn png(browser: &mut Browser) -> Result<Vec<u8>> {
    let (png, boxes) = capture(browser).await?;
    if boxes.is_empty() && browser.setup.config.device.is_none() {
        return Ok(png);
    }
    picture::png_of(fitted(browser, painted(&png, &boxes)?)?).map_err(unreadable)
}

/// The viewport as rows of RGB pixels.
pub(crate) async fn pixels(browser: &mut Browser) -> Result<Array3<u8>> {
    let (png, boxes) = capture(browser).await?;
    fitted(browser, painted(&png, &boxes)?)
}

/// A device draws several pixels for each of the viewport's, and a screenshot has one.
fn fitted(browser: &Browser, pixels: Array3<u8>) -> Result<Array3<u8>> {
    let (config, (rows, columns, _)) = (&browser.setup.config, pixels.dim());
    if config.device.is_none() {
        return Ok(pixels);
    }
    let [width, height] = config.viewport;
    let image = RgbImage::from_raw(columns as u32, rows as u32, pixels.into_raw_vec_and_offset().0);
    let small = image::imageops::thumbnail(&image.unwrap_or_default(), width, height);
    Array3::from_shape_vec((height as usize, width as usize, 3), small.into_raw()).map_err(unreadable)
}

/// A screenshot, and the boxes of the secrets in it.
async fn capture(browser: &mut Browser) -> Result<(Vec<u8>, Vec<[f32; 4]>)> {
    // On the real clock the page may change meanwhile, so it is asked before and after.
    let mut boxes = secret_boxes(browser).await?;
    // A frame can bring a screenshot of its own, but now and then such a frame never ends.
    let pace = std::mem::replace(&mut browser.painter.pace, Pace::Capturing);
    let shot = browser.call_tab(&CaptureScreenshotParams::builder().optimize_for_speed(true).build()).await;
    browser.painter.pace = pace;
    let png = BASE64_STANDARD.decode(text(&shot?, "/data")).map_err(unreadable)?;
    if browser.setup.config.clock == Clock::Real {
        boxes.extend(secret_boxes(browser).await?);
    }
    Ok((png, boxes))
}

async fn secret_boxes(browser: &mut Browser) -> Result<Vec<[f32; 4]>> {
    let mut boxes = Vec::new();
    for frame in unless_gone(observed_frames(browser), Vec::new())? {
        boxes.extend(unless_stale(secret_boxes_in(browser, frame).await)?.unwrap_or_default());
    }
    Ok(boxes)
}

async fn secret_boxes_in(browser: &mut Browser, mut frame: String) -> Result<Vec<[f32; 4]>> {
    let texts: Vec<String> = browser.call_agent(&frame, "textsInView", Value::Null).await?;
    let span = |(index, text): (usize, &String)| {
        let mut masked = text.clone();
        browser.setup.secrets.lock().mask(&mut masked);
        changed_span(text, &masked).map(|(start, end)| [index, start, end])
    };
    let spans: Vec<_> = texts.iter().enumerate().filter_map(span).collect();
    if spans.is_empty() {
        return Ok(Vec::new());
    }
    let mut boxes: Vec<[f32; 4]> = browser.call_agent(&frame, "boxesOfSpans", json!(spans)).await?;
    while let Some(parent) = browser.tab()?.parent_of(&frame) {
        let matrix: Option<[f32; 6]> = browser.call_agent(&parent, "matrixOfFrame", json!(frame)).await?;
        let Some(matrix) = matrix else { return Ok(Vec::new()) };
        boxes.iter_mut().for_each(|found| *found = transformed(*found, matrix));
        frame = parent;
    }
    let Screen { left, top, scale, .. } = Screen::of(browser).await?;
    let on_screen = |[x, y, width, height]: [f32; 4]| [x - left as f32, y - top as f32, width, height];
    Ok(boxes.into_iter().map(|found| on_screen(found).map(|side| side * scale as f32)).collect())
}

/// The part of `text` that masking has changed, in JavaScript's units.
fn changed_span(text: &str, masked: &str) -> Option<(usize, usize)> {
    if text == masked {
        return None;
    }
    let (text, masked): (Vec<_>, Vec<_>) = (text.encode_utf16().collect(), masked.encode_utf16().collect());
    let start = text.iter().zip(&masked).take_while(|(a, b)| a == b).count();
    let kept =
        text[start..].iter().rev().zip(masked[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    Some((start, text.len() - kept))
}

fn painted(png: &[u8], boxes: &[[f32; 4]]) -> Result<Array3<u8>> {
    let decoded =
        PngDecoder::new(Cursor::new(png)).and_then(DynamicImage::from_decoder).map_err(unreadable)?;
    let (rows, columns) = (decoded.height() as usize, decoded.width() as usize);
    let shape = (rows, columns, usize::from(decoded.color().channel_count()).max(3));
    let samples = Array3::from_shape_vec(shape, decoded.into_bytes()).map_err(unreadable)?;
    let mut image = samples.slice(s![.., .., ..3]).as_standard_layout().into_owned();
    picture::paint_over(&mut image, boxes);
    Ok(image)
}

fn unreadable(cause: impl ToString) -> Interrupt {
    Interrupt::Stale(cause.to_string())
}

//! Paints over the secrets in a screenshot. The page says where its texts are, and is not changed.

use std::io::Cursor;

use ndarray::{Array3, s};
use serde_json::{Value, json};

use super::browser::{Browser, Halt};
use super::questions::unless_gone;
use super::reading::transformed;
use crate::error::{Error, Result};

impl Browser {
    /// The viewport as a PNG.
    pub(super) async fn masked_png(&mut self) -> Result<Vec<u8>> {
        let (png, boxes) = self.capture().await?;
        if boxes.is_empty() {
            return Ok(png);
        }
        encode(&painted(&png, &boxes)?).map_err(|error| unreadable(&error.to_string()))
    }

    /// The viewport as rows of RGB pixels.
    pub(super) async fn masked_pixels(&mut self) -> Result<Array3<u8>> {
        let (png, boxes) = self.capture().await?;
        painted(&png, &boxes)
    }

    /// A screenshot, and the boxes of the secrets in it.
    async fn capture(&mut self) -> Result<(Vec<u8>, Vec<[f32; 4]>)> {
        // On the real clock the page may change meanwhile, so it is asked before and after.
        let mut boxes = self.secret_boxes().await?;
        let png = self.screenshot().await.map_err(|halt| halt.into_error("a screenshot"))?;
        if self.setup.config.clock == crate::config::Clock::Real {
            boxes.extend(self.secret_boxes().await?);
        }
        Ok((png, boxes))
    }

    async fn secret_boxes(&mut self) -> Result<Vec<[f32; 4]>> {
        let mut boxes = Vec::new();
        for frame in unless_gone(self.observed_frames(), Vec::new())? {
            match self.secret_boxes_in(frame).await {
                Ok(found) => boxes.extend(found),
                Err(Halt::Stale(_)) => {}
                Err(halt) => return Err(halt.into_error("a screenshot")),
            }
        }
        Ok(boxes)
    }

    async fn secret_boxes_in(&mut self, mut frame: String) -> Result<Vec<[f32; 4]>, Halt> {
        let texts: Vec<String> = self.call_agent(&frame, "textsInView", Value::Null).await?;
        let span = |(index, text): (usize, &String)| {
            let mut masked = text.clone();
            self.setup.secrets().mask(&mut masked);
            changed_span(text, &masked).map(|(start, end)| [index, start, end])
        };
        let spans: Vec<_> = texts.iter().enumerate().filter_map(span).collect();
        if spans.is_empty() {
            return Ok(Vec::new());
        }
        let mut boxes: Vec<[f32; 4]> = self.call_agent(&frame, "boxesOfSpans", json!(spans)).await?;
        while let Some(parent) = self.tab()?.frame(&frame).and_then(|frame| frame.parent.clone()) {
            let matrix: Option<[f32; 6]> = self.call_agent(&parent, "matrixOfFrame", json!(frame)).await?;
            let Some(matrix) = matrix else { return Ok(Vec::new()) };
            boxes.iter_mut().for_each(|found| *found = transformed(*found, matrix));
            frame = parent;
        }
        let Some(first) = self.tabs.last().map(|tab| tab.id().to_owned()) else { return Ok(boxes) };
        // A browser that somebody else runs may draw several pixels for one of the page's.
        let scale: f32 = self.call_agent(&first, "pixelRatio", Value::Null).await?;
        Ok(boxes.into_iter().map(|found| found.map(|side| side * scale)).collect())
    }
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
    let decode = || {
        let mut reader = png::Decoder::new(Cursor::new(png)).read_info().ok()?;
        let mut bytes = vec![0; reader.output_buffer_size()?];
        let frame = reader.next_frame(&mut bytes).ok()?;
        let shape = (frame.height as usize, frame.width as usize, frame.color_type.samples());
        let image = Array3::from_shape_vec(shape, bytes).ok().filter(|_| shape.2 >= 3)?;
        Some(image.slice(s![.., .., ..3]).as_standard_layout().into_owned())
    };
    let mut image = decode().ok_or_else(|| unreadable("it is no RGB image"))?;
    let (rows, columns, _) = image.dim();
    // Letters reach a little past their boxes.
    let range = |from: f32, length: f32, most| {
        ((from - 1.0) as usize).min(most)..((from + length + 2.0) as usize).min(most)
    };
    for [x, y, width, height] in boxes {
        image.slice_mut(s![range(*y, *height, rows), range(*x, *width, columns), ..]).fill(0);
    }
    Ok(image)
}

fn encode(image: &Array3<u8>) -> Result<Vec<u8>, png::EncodingError> {
    let (rows, columns, _) = image.dim();
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, columns as u32, rows as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.as_slice().unwrap_or_default())?;
    writer.finish()?;
    Ok(png)
}

fn unreadable(message: &str) -> Error {
    Error::Protocol { method: "a screenshot".into(), message: message.into() }
}

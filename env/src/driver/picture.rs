//! A screenshot as rows of RGB pixels.

use std::io::Cursor;

use image::{ImageFormat, ImageResult, RgbImage};
use ndarray::{Array3, s};

/// Blackens each box of `[x, y, width, height]`.
pub(super) fn paint_over<'a>(pixels: &mut Array3<u8>, boxes: impl IntoIterator<Item = &'a [f32; 4]>) {
    let (rows, columns, _) = pixels.dim();
    // Letters reach a little past their boxes.
    let range = |from: f32, length: f32, most| {
        ((from - 1.0) as usize).min(most)..((from + length + 2.0) as usize).min(most)
    };
    for [x, y, width, height] in boxes {
        pixels.slice_mut(s![range(*y, *height, rows), range(*x, *width, columns), ..]).fill(0);
    }
}

pub(super) fn png_of(pixels: Array3<u8>) -> ImageResult<Vec<u8>> {
    let (rows, columns, _) = pixels.dim();
    let image = RgbImage::from_raw(columns as u32, rows as u32, pixels.into_raw_vec_and_offset().0);
    let mut png = Cursor::new(Vec::new());
    image.unwrap_or_default().write_to(&mut png, ImageFormat::Png).map(|()| png.into_inner())
}

//! One grey chequerboard in each image format, and a second of sound.

use std::io::Cursor;

use hound::{SampleFormat, WavSpec, WavWriter};
use image::{DynamicImage, GrayImage, ImageFormat, Luma};

/// Large enough for the least size that avatar forms ask for, and the most that an icon can have.
const SIDE: u32 = 256;
const SQUARE: u32 = 32;
const DARK: u8 = 128;
const LIGHT: u8 = 192;

pub(super) fn picture(format: ImageFormat) -> Vec<u8> {
    let shade = |x, y| Luma([if (x / SQUARE + y / SQUARE) % 2 == 1 { LIGHT } else { DARK }]);
    let grey = DynamicImage::from(GrayImage::from_fn(SIDE, SIDE, shade));
    // The encoder of GIFs takes no grey pixels, and an icon must have an alpha channel.
    let image =
        if matches!(format, ImageFormat::Gif | ImageFormat::Ico) { grey.to_rgba8().into() } else { grey };
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).expect("the format takes these pixels");
    file.into_inner()
}

pub(super) fn wav() -> Vec<u8> {
    let spec =
        WavSpec { channels: 1, sample_rate: 8000, bits_per_sample: 16, sample_format: SampleFormat::Int };
    let mut quiet_tone = (0..spec.sample_rate as i16).map(|sample| sample / 10 % 2 * 1000);
    let mut file = Cursor::new(Vec::new());
    let written = WavWriter::new(&mut file, spec).and_then(|mut writer| {
        quiet_tone.try_for_each(|sample| writer.write_sample(sample))?;
        writer.finalize()
    });
    written.expect("memory takes any write");
    file.into_inner()
}

pub(super) fn mp3() -> Vec<u8> {
    // Mono, 128 kbit/s at 44.1 kHz. A frame of zeros is silence.
    let mut frame = vec![0xff, 0xfb, 0x90, 0xc0];
    frame.resize(417, 0);
    frame.repeat(39)
}

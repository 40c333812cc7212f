//! One grey chequerboard in each image format, and a second of sound. Two shades in whole blocks need
//! next to nothing of any format's compression.

use super::{crc32, longs, shorts};

/// Large enough for the least size that avatar forms ask for.
const SIDE: usize = 256;
const SQUARE: usize = 32;
const DARK: u8 = 128;
const LIGHT: u8 = 192;
const PALETTE: [u8; 6] = [DARK, DARK, DARK, LIGHT, LIGHT, LIGHT];

pub(super) fn png() -> Vec<u8> {
    let chunk = |name: &[u8], data: &[u8]| {
        let body = [name, data].concat();
        [&(data.len() as u32).to_be_bytes(), &body[..], &crc32(&body).to_be_bytes()].concat()
    };
    // Each row is a filter byte, then one bit for each pixel.
    let row = |y| [0].into_iter().chain((0..SIDE).step_by(8).map(move |x| 0xff * u8::from(is_light(x, y))));
    let rows: Vec<_> = (0..SIDE).flat_map(row).collect();
    let (low, high) = rows.iter().fold((1, 0), |(low, high), byte| {
        let low = (low + u32::from(*byte)) % 65521;
        (low, (high + low) % 65521)
    });
    let stored = [
        &[0x78, 0x01, 0x01][..],
        &shorts(&[rows.len(), !rows.len()]),
        &rows,
        &(high << 16 | low).to_be_bytes(),
    ];
    let side = (SIDE as u32).to_be_bytes();
    let header = chunk(b"IHDR", &[&side[..], &side, &[1, 3, 0, 0, 0]].concat());
    let signature = b"\x89PNG\r\n\x1a\n".to_vec();
    [signature, header, chunk(b"PLTE", &PALETTE), chunk(b"IDAT", &stored.concat()), chunk(b"IEND", &[])]
        .concat()
}

pub(super) fn icon() -> Vec<u8> {
    let image = png();
    // A width and height of 0 stand for 256.
    [shorts(&[0, 1, 1, 0, 0, 1, 32]), longs(&[image.len(), 22]), image].concat()
}

pub(super) fn jpeg() -> Vec<u8> {
    let segment =
        |marker: u8, data: &[u8]| [&[0xff, marker], &(data.len() as u16 + 2).to_be_bytes(), data].concat();
    // A code table whose symbols have the codes 0, 10, and so on.
    let codes = |class: u8, symbols: &[u8]| {
        let counts: Vec<_> = (0..16).map(|length| u8::from(length < symbols.len())).collect();
        segment(0xc4, &[&[class], &counts[..], symbols].concat())
    };
    // Each block is the change of its mean (none, +64 or -64), then the end-of-block code.
    let mut bits = String::new();
    let mut was_light = false;
    for (x, y) in pixels().filter(|(x, y)| x % 8 == 0 && y % 8 == 0) {
        bits += match (std::mem::replace(&mut was_light, is_light(x, y)), is_light(x, y)) {
            (false, true) => "1010000000",
            (true, false) => "1001111110",
            _ => "00",
        };
    }
    let byte =
        |bits: &[u8]| (0..8).fold(0, |byte, place| byte << 1 | bits.get(place).map_or(1, |bit| bit - b'0'));
    let side = (SIDE as u16).to_be_bytes();
    [
        vec![0xff, 0xd8],
        segment(0xe0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
        segment(0xdb, &[&[0][..], &[8; 64]].concat()),
        segment(0xc0, &[&[8][..], &side, &side, &[1, 1, 0x11, 0]].concat()),
        codes(0x00, &[0, 7]),
        codes(0x10, &[0]),
        segment(0xda, &[1, 1, 0, 0, 63, 0]),
        // No run of ones is long enough to make a byte that would need escaping.
        bits.as_bytes().chunks(8).map(byte).collect(),
        vec![0xff, 0xd9],
    ]
    .concat()
}

pub(super) fn gif() -> Vec<u8> {
    const CLEAR: u8 = 0x80;
    const END: u8 = 0x81;
    let mut palette = PALETTE.to_vec();
    palette.resize(3 * 128, 0);
    let mut file = [b"GIF89a", &shorts(&[SIDE, SIDE])[..], &[0xf6, 0, 0], &palette, b","].concat();
    file.extend([&shorts(&[0, 0, SIDE, SIDE])[..], &[0, 7]].concat());
    // Clearing the dictionary before it grows keeps every code one byte long.
    let codes: Vec<_> = pixels().map(|(x, y)| u8::from(is_light(x, y))).collect();
    for block in codes.chunks(120) {
        file.extend([&[block.len() as u8 + 1, CLEAR], block].concat());
    }
    file.extend([1, END, 0, b';']);
    file
}

pub(super) fn webp() -> Vec<u8> {
    let one_symbol = |symbol: usize| [(0b101, 3), (symbol, 8)];
    // Pairs of a number and its width in bits. The subtract-green transform turns green into grey.
    let mut fields = vec![(0x2f, 8), (SIDE - 1, 14), (SIDE - 1, 14), (0, 4), (0b101, 3), (0, 3)];
    fields.extend([(0b111, 3), (DARK.into(), 8), (LIGHT.into(), 8)]);
    fields.extend([0, 0, 255, 0].into_iter().flat_map(one_symbol));
    fields.extend(pixels().map(|(x, y)| (usize::from(is_light(x, y)), 1)));
    let bits = fields
        .into_iter()
        .flat_map(|(number, width)| (0..width).map(move |place| (number >> place & 1) as u8));
    let bits: Vec<_> = bits.collect();
    let data: Vec<_> =
        bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect();
    riff_chunk(b"RIFF", &[b"WEBP", &riff_chunk(b"VP8L", &data)[..]].concat())
}

pub(super) fn wav() -> Vec<u8> {
    const RATE: usize = 8000;
    let format = [shorts(&[1, 1]), longs(&[RATE, 2 * RATE]), shorts(&[2, 16])].concat();
    let quiet_tone: Vec<_> = (0..RATE).map(|sample| sample / 10 % 2 * 1000).collect();
    let chunks = [b"WAVE".to_vec(), riff_chunk(b"fmt ", &format), riff_chunk(b"data", &shorts(&quiet_tone))];
    riff_chunk(b"RIFF", &chunks.concat())
}

pub(super) fn mp3() -> Vec<u8> {
    // Mono, 128 kbit/s at 44.1 kHz. A frame of zeros is silence.
    let mut frame = vec![0xff, 0xfb, 0x90, 0xc0];
    frame.resize(417, 0);
    frame.repeat(39)
}

fn riff_chunk(name: &[u8], data: &[u8]) -> Vec<u8> {
    [name, &longs(&[data.len()]), data, &[0][..data.len() % 2]].concat()
}

fn pixels() -> impl Iterator<Item = (usize, usize)> {
    (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| (x, y)))
}

fn is_light(x: usize, y: usize) -> bool {
    (x / SQUARE + y / SQUARE) % 2 == 1
}

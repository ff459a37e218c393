//! Lays small screenshots over a large one.

use std::io::Cursor;

use super::picture::encoder;

pub struct Patch {
    pub png: Vec<u8>,
    /// Where its top left corner goes, as shares of the whole's width and height.
    pub corner: [f64; 2],
}

/// `None` if a picture cannot be read. What sticks out is cut off.
pub fn paste(whole: &[u8], patches: &[Patch]) -> Option<Vec<u8>> {
    let (mut pixels, width) = read(whole)?;
    let height = pixels.len() / width;
    for Patch { png, corner: [x, y] } in patches {
        let (patch, across) = read(png)?;
        let [left, top] = [x * width as f64, y * height as f64].map(|at| at.round() as usize);
        for (row, new) in pixels.chunks_mut(width).skip(top).zip(patch.chunks(across)) {
            row.iter_mut().skip(left).zip(new).for_each(|(pixel, new)| *pixel = *new);
        }
    }
    let mut png = Vec::new();
    let mut writer = encoder(&mut png, width, height, png::ColorType::Rgba).write_header().ok()?;
    writer.write_image_data(pixels.as_flattened()).and_then(|()| writer.finish()).ok()?;
    Some(png)
}

/// A screenshot's pixels, and its width.
fn read(png: &[u8]) -> Option<(Vec<[u8; 4]>, usize)> {
    let mut decoder = png::Decoder::new(Cursor::new(png));
    decoder.set_transformations(png::Transformations::ALPHA);
    let mut reader = decoder.read_info().ok()?;
    let mut pixels = vec![[0; 4]; reader.output_buffer_size()? / 4];
    let frame = reader.next_frame(pixels.as_flattened_mut()).ok()?;
    (frame.color_type == png::ColorType::Rgba).then_some((pixels, frame.width as usize))
}

//! Draws a comparison: the current image faded, changes in red with a frame around them,
//! anti-aliasing in yellow, inserted rows in green and deleted ones in blue.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use super::scan::{self, Line, Mark};
use super::{Comparison, pixel};
use crate::error::{Error, Result};
use crate::files::{Durability, write};
use crate::model::RegionKind;

/// Each tint has this many shades in the palette, which ends with the two marks.
const SHADES: u8 = 64;
const TINTS: [[f64; 3]; 3] = [[255.0, 255.0, 255.0], [150.0, 235.0, 160.0], [150.0, 195.0, 255.0]];
const RED: u8 = 3 * SHADES;
const YELLOW: u8 = RED + 1;
const FRAME: usize = 6;

/// What is shown around a change.
const MARGIN: usize = 40;
/// Models scale larger pictures down, and would miss a small change.
const LARGEST_EXCERPT: usize = 1400;

/// The same part of the base image, the current image and the difference, as PNGs.
pub type Excerpt = [Vec<u8>; 3];

struct Window {
    columns: Range<usize>,
    rows: Range<usize>,
    rgb: [Vec<u8>; 3],
}

fn palette() -> Vec<u8> {
    let shade = |tint: [f64; 3], level: u8| {
        tint.map(|full| (full * (0.6 + 0.4 * f64::from(level) / f64::from(SHADES - 1))) as u8)
    };
    let shades =
        TINTS.into_iter().flat_map(|tint| (0..SHADES).flat_map(move |level| shade(tint, level)));
    shades.chain([230, 0, 30, 255, 200, 0]).collect()
}

impl Comparison {
    /// Writes the picture. Returns up to `most` excerpts, and whether they show every change.
    pub fn draw(&self, path: &Path, most: usize) -> Result<(Vec<Excerpt>, bool)> {
        let width = self.sources[0].width.max(self.sources[1].width);
        let (mut windows, palette) = (self.windows(width), palette());
        let shows_all = windows.len() <= most;
        windows.truncate(most);
        let mut unreadable = None;
        let written = write::with(path, Durability::Cached, |out| {
            let mut encoder = encoder(out, width, self.rows.len(), png::ColorType::Indexed);
            encoder.set_palette(&palette);
            let mut writer = encoder.write_header()?;
            let (mut stream, mut y, mut failure) = (writer.stream_writer()?, 0, Ok(()));
            let each = |line: Line<'_>| {
                let colours = self.paint(y, &line);
                windows
                    .iter_mut()
                    .filter(|window| window.rows.contains(&y))
                    .for_each(|window| window.add(&line, &colours, &palette));
                y += 1;
                if failure.is_ok() {
                    failure = stream.write_all(&colours);
                }
            };
            unreadable = scan::scan(&self.sources, &self.rows, self.options, each).err();
            failure?;
            stream.finish()?;
            if unreadable.is_some() {
                Err(io::ErrorKind::InvalidData.into())
            } else {
                Ok(writer.finish()?)
            }
        });
        unreadable.map_or(written, Err)?;
        let excerpts = windows.iter().map(Window::encode).collect::<Result<_, _>>();
        Ok((
            excerpts
                .map_err(|cause| Error::blocked(format!("cannot draw a difference: {cause}")))?,
            shows_all,
        ))
    }

    fn paint(&self, y: usize, line: &Line<'_>) -> Vec<u8> {
        let (tint, shown) = match line.sides {
            [[], current] => (1, current),
            [base, []] => (2, base),
            [_, current] => (0, current),
        };
        let mut pixels = shown.chunks(line.channels);
        let colour = |mark: &Mark| {
            let opaque =
                pixels.next().filter(|pixel| pixel.get(3).is_none_or(|alpha| *alpha > 127));
            let light = opaque
                .map_or(255.0, |pixel| pixel::luma([pixel[0], pixel[1], pixel[2]].map(f64::from)));
            match mark {
                Mark::Changed if tint == 0 => RED,
                Mark::Antialiased => YELLOW,
                _ => tint * SHADES + light as u8 / 4,
            }
        };
        let mut colours: Vec<_> = line.marks.iter().map(colour).collect();
        for region in self
            .difference
            .changed_regions
            .iter()
            .filter(|region| region.kind == RegionKind::Changed)
        {
            let (top, bottom) = (region.rows[0].saturating_sub(FRAME), region.rows[1] + FRAME);
            let (left, right) = (
                region.x.saturating_sub(FRAME),
                (region.x + region.width + FRAME).min(colours.len() - 1),
            );
            if y == top || y == bottom {
                colours[left..=right].fill(RED);
            } else if (top..bottom).contains(&y) {
                (colours[left], colours[right]) = (RED, RED);
            }
        }
        colours
    }

    /// Areas that together hold every change, with some of the page around it.
    fn windows(&self, width: usize) -> Vec<Window> {
        let mut areas: Vec<(Range<usize>, Range<usize>)> = Vec::new();
        for region in &self.difference.changed_regions {
            let columns = region.x.saturating_sub(3 * MARGIN)
                ..width.min(region.x + region.width + 3 * MARGIN);
            let rows =
                region.rows[0].saturating_sub(MARGIN)..self.rows.len().min(region.rows[1] + MARGIN);
            match areas.last_mut() {
                Some((across, down)) if rows.start <= down.end => {
                    (*across, down.end) = (
                        across.start.min(columns.start)..across.end.max(columns.end),
                        down.end.max(rows.end),
                    );
                }
                _ => areas.push((columns, rows)),
            }
        }
        let tiles = |range: Range<usize>| {
            range
                .clone()
                .step_by(LARGEST_EXCERPT)
                .map(move |start| start..range.end.min(start + LARGEST_EXCERPT))
        };
        let tiled = areas.into_iter().flat_map(|(columns, rows)| {
            tiles(rows).flat_map(move |rows| {
                tiles(columns.clone()).map(move |columns| Window {
                    columns,
                    rows: rows.clone(),
                    rgb: Default::default(),
                })
            })
        });
        tiled.collect()
    }
}

impl Window {
    fn add(&mut self, line: &Line<'_>, colours: &[u8], palette: &[u8]) {
        for x in self.columns.clone() {
            for (rgb, side) in self.rgb.iter_mut().zip(line.sides) {
                let stripe = if (x + rgb.len() / 3 / self.columns.len()) % 16 < 8 {
                    [205; 3]
                } else {
                    [230; 3]
                };
                rgb.extend(side.get(x * line.channels..x * line.channels + 3).unwrap_or(&stripe));
            }
            self.rgb[2].extend(&palette[usize::from(colours[x]) * 3..][..3]);
        }
    }

    fn encode(&self) -> Result<Excerpt, png::EncodingError> {
        let mut pngs = Excerpt::default();
        for (png, rgb) in pngs.iter_mut().zip(&self.rgb) {
            let mut writer = encoder(png, self.columns.len(), self.rows.len(), png::ColorType::Rgb)
                .write_header()?;
            writer.write_image_data(rgb)?;
            writer.finish()?;
        }
        Ok(pngs)
    }
}

pub(super) fn encoder<'a, W: Write>(
    out: W,
    width: usize,
    height: usize,
    colour: png::ColorType,
) -> png::Encoder<'a, W> {
    let mut encoder = png::Encoder::new(out, width as u32, height as u32);
    encoder.set_color(colour);
    encoder.set_compression(png::Compression::Fast);
    encoder
}

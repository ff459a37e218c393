//! Compares two PNG images as a person would see them, a few rows at a time.

mod align;
mod decode;
mod paste;
mod picture;
mod pixel;
mod regions;
mod scan;

use std::path::Path;

use crate::error::{Error, Result};
use crate::model::Difference;
use align::Pair;
use decode::Source;
pub use paste::{Patch, paste};

#[derive(Clone, Copy)]
pub struct Options {
    /// From 0 to 1: how different two colours may be and still count as the same.
    pub threshold: f64,
    /// Count pixels that differ only by anti-aliasing.
    pub include_aa: bool,
    /// Match up rows first, so that inserted content does not make all below it differ.
    pub align: bool,
}

pub const THRESHOLD: f64 = 0.1;

pub struct Comparison {
    pub difference: Difference,
    sources: [Source; 2],
    /// Which row of each image makes each row of the comparison.
    rows: Vec<Pair>,
    options: Options,
}

pub fn compare(base: &Path, current: &Path, options: Options) -> Result<Comparison> {
    let sources = [Source::open(base)?, Source::open(current)?];
    let (width, height) =
        (sources[0].width.max(sources[1].width), sources[0].height.max(sources[1].height));
    if width * height > decode::MOST_PIXELS {
        return Err(Error::blocked(format!(
            "together the two images cover {width}x{height}, which is over the limit of 500 million pixels"
        )));
    }
    let mut rows = align::straight(sources[0].height, sources[1].height);
    if sources[0].has_same_bytes(&sources[1]) {
        return Ok(Comparison { difference: Difference::default(), sources, rows, options });
    }
    // Most pairs need no aligning, so they are compared while their rows are hashed.
    let (mut difference, hashes) = scan::scan(&sources, &rows, options, |_| {})?;
    if options.align
        && difference.diff_pixels > 0
        && let Some(aligned) = align::better_than(&rows, &hashes[0], &hashes[1])
    {
        rows = aligned;
        difference = scan::scan(&sources, &rows, options, |_| {})?.0;
    }
    Ok(Comparison { difference, sources, rows, options })
}

impl Comparison {
    /// The width and height of each image.
    pub fn sizes(&self) -> [[usize; 2]; 2] {
        self.sources.each_ref().map(|source| [source.width, source.height])
    }
}

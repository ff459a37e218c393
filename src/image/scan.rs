//! One pass over both images: each is decoded on its own core, and equal rows are skipped.

use std::collections::VecDeque;

use super::Options;
use super::align::Pair;
use super::decode::{Row, Source};
use super::pixel::{self, MIDDLE, Patch};
use super::regions::Regions;
use crate::error::Result;
use crate::model::Difference;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Same,
    Antialiased,
    Changed,
}

/// One row of the comparison. A side that has no row there is empty.
pub struct Line<'a> {
    pub sides: [&'a [u8]; 2],
    pub channels: usize,
    pub marks: &'a [Mark],
}

/// Returns the difference, and each image's row hashes if rows may be aligned.
pub fn scan(
    sources: &[Source; 2],
    pairs: &[Pair],
    options: Options,
    mut each: impl FnMut(Line<'_>),
) -> Result<(Difference, [Vec<u64>; 2])> {
    let channels = if sources.iter().any(|source| source.has_alpha) { 4 } else { 3 };
    let width = sources[0].width.max(sources[1].width);
    std::thread::scope(|scope| {
        let [base, current] =
            sources.each_ref().map(|source| source.rows(scope, channels, options.align));
        let mut streams = [base?, current?];
        let mut window: VecDeque<[Option<Row>; 2]> = (0..MIDDLE).map(|_| [None, None]).collect();
        let (mut regions, mut marks, mut is_marked) =
            (Regions::default(), vec![Mark::Same; width], false);
        let mut coming = pairs.iter();
        for (y, pair) in pairs.iter().enumerate() {
            while window.len() <= 2 * MIDDLE {
                let [base, current] = coming.next().copied().unwrap_or_default();
                window.push_back([
                    base.map(|_| streams[0].next()).transpose()?,
                    current.map(|_| streams[1].next()).transpose()?,
                ]);
            }
            let rows = [0, 1].map(|side| {
                std::array::from_fn(|at| window[at][side].as_ref().map_or(&[][..], Row::bytes))
            });
            let sides = rows.map(|rows| rows[MIDDLE]);
            if std::mem::replace(&mut is_marked, sides[0] != sides[1]) {
                marks.fill(Mark::Same);
            }
            if is_marked {
                let mark = if channels == 3 { mark::<3> } else { mark::<4> };
                mark(rows, y * width, options, &mut marks);
                regions.add(y, *pair, &marks);
            }
            each(Line { sides, channels, marks: &marks });
            window.pop_front();
        }
        Ok((regions.finish(width * pairs.len()), streams.map(|stream| stream.hashes)))
    })
}

fn mark<const CHANNELS: usize>(
    rows: [[&[u8]; 5]; 2],
    first: usize,
    options: Options,
    marks: &mut [Mark],
) {
    const STRETCH: usize = 16;
    let [base, current] =
        rows.map(|rows| Patch::<CHANNELS> { rows: rows.map(|row| row.as_chunks().0) });
    let (old, new) = (base.rows[MIDDLE], current.rows[MIDDLE]);
    let (limit, shared) = (pixel::limit(options.threshold), old.len().min(new.len()));
    marks[shared..old.len().max(new.len())].fill(Mark::Changed);
    for start in (0..shared).step_by(STRETCH) {
        let stretch = start..shared.min(start + STRETCH);
        if old[stretch.clone()] == new[stretch.clone()] {
            continue;
        }
        for x in stretch.filter(|x| old[*x] != new[*x]) {
            if pixel::distance(pixel::widen(old[x]), pixel::widen(new[x]), first + x) > limit {
                let is_smoothing = !options.include_aa
                    && (base.is_antialiased(&current, x, first + x)
                        || current.is_antialiased(&base, x, first + x));
                marks[x] = if is_smoothing { Mark::Antialiased } else { Mark::Changed };
            }
        }
    }
}

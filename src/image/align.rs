//! Matches up the rows of two images by their hashes, anchored on rows that occur once in each.
//!
//! Paired rows are still compared pixel by pixel, so a poor match cannot hide a difference.

use std::collections::HashMap;
use std::ops::Range;

/// A row of the base and of the current image. A missing one is an insertion or a deletion.
pub type Pair = [Option<u32>; 2];

pub fn straight(base: usize, current: usize) -> Vec<Pair> {
    let mut pairs = Vec::new();
    side_by_side(0..base, 0..current, &mut pairs);
    pairs
}

fn side_by_side(base: Range<usize>, current: Range<usize>, pairs: &mut Vec<Pair>) {
    let row =
        |range: &Range<usize>, at: usize| (at < range.len()).then(|| (range.start + at) as u32);
    pairs.extend((0..base.len().max(current.len())).map(|at| [row(&base, at), row(&current, at)]));
}

/// An alignment that leaves fewer rows unmatched than `pairs` does, if there is one.
pub fn better_than(pairs: &[Pair], base: &[u64], current: &[u64]) -> Option<Vec<Pair>> {
    let mut aligned = Vec::new();
    let (mut from_base, mut from_current) = (0, 0);
    for (to_base, to_current) in
        anchors(base, current).into_iter().chain([(base.len(), current.len())])
    {
        // Between anchors, what is the same at the start and the end stays paired.
        let (old, new) = (&base[from_base..to_base], &current[from_current..to_current]);
        let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let end = old[start..]
            .iter()
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        side_by_side(from_base..to_base - end, from_current..to_current - end, &mut aligned);
        side_by_side(to_base - end..to_base, to_current - end..to_current, &mut aligned);
        (from_base, from_current) = (to_base, to_current);
    }
    let unmatched = |pairs: &[Pair]| {
        pairs
            .iter()
            .filter(|[a, b]| a.map(|at| base[at as usize]) != b.map(|at| current[at as usize]))
            .count()
    };
    (unmatched(&aligned) < unmatched(pairs)).then_some(aligned)
}

/// The longest run of unique rows that is in order in both images.
fn anchors(base: &[u64], current: &[u64]) -> Vec<(usize, usize)> {
    let mut seen: HashMap<u64, [(usize, usize); 2]> = HashMap::new();
    for (side, hashes) in [base, current].into_iter().enumerate() {
        for (at, hash) in hashes.iter().enumerate() {
            let (count, place) = &mut seen.entry(*hash).or_default()[side];
            (*count, *place) = (*count + 1, at);
        }
    }
    let unique = base
        .iter()
        .filter_map(|hash| if let [(1, a), (1, b)] = seen[hash] { Some((a, b)) } else { None });
    let unique: Vec<_> = unique.collect();

    // `ends[n]` is the best last anchor of a run of `n + 1`; `before` links each to the one before.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
    for (at, (_, row)) in unique.iter().enumerate() {
        let length = ends.partition_point(|end| unique[*end].1 < *row);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let run = std::iter::successors(ends.last().copied(), |at| before[*at]);
    let mut run: Vec<_> = run.map(|at| unique[at]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_row_is_used_once_and_in_order(
            base in prop::collection::vec(0..12_u64, 1..20),
            current in prop::collection::vec(0..12_u64, 1..20),
        ) {
            let plain = straight(base.len(), current.len());
            let pairs = better_than(&plain, &base, &current).unwrap_or(plain);
            for (side, rows) in [base.len(), current.len()].into_iter().enumerate() {
                prop_assert!(pairs.iter().filter_map(|pair| pair[side]).eq(0..rows as u32));
            }
        }
    }
}

//! Finds the harmless fixes among many in few trials, since each trial evaluates every job.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trial::Change;

/// How many trials may go to fixes that share the blame for a change. Those that are still in doubt are left out.
const MOST_HALVINGS: usize = 128;

/// Those of `fixes` that together cause no change. `changes` tries some.
pub(super) fn harmless<T: Copy>(fixes: Vec<T>, mut changes: impl FnMut(&[T]) -> FxHashSet<Change>) -> Vec<T> {
    let found = changes(&fixes);
    if found.is_empty() {
        return fixes;
    }
    let culprits = sole_culprits(&fixes, &found, &mut changes);
    let others = fixes.iter().enumerate().filter(|(index, _)| !culprits.contains(index));
    let others: Vec<_> = others.map(|(_, &fix)| fix).collect();

    // The largest parts come first, so that most fixes are through before the trials run out.
    let (mut kept, mut parts) = (Vec::new(), VecDeque::from([&others[..]]));
    for _ in 0..MOST_HALVINGS {
        let Some(part) = parts.pop_front().filter(|part| !part.is_empty()) else { break };
        if changes(&[&kept, part].concat()).is_empty() {
            kept.extend(part);
        } else if part.len() > 1 {
            parts.extend(<[_; 2]>::from(part.split_at(part.len() / 2)));
        }
    }
    kept
}

/// The positions of the fixes that alone cause one of `found`, however many there are.
///
/// For each bit, the fixes whose position has it are tried apart from the others. A change with a single cause shows
/// in just one half each time, and so spells out that position.
fn sole_culprits<T: Copy>(
    fixes: &[T],
    found: &FxHashSet<Change>,
    changes: &mut impl FnMut(&[T]) -> FxHashSet<Change>,
) -> FxHashSet<usize> {
    let mut positions: FxHashMap<_, usize> = found.iter().map(|&change| (change, 0)).collect();
    for bit in 0..fixes.len().next_power_of_two().ilog2() {
        let [without, with] = [0, 1].map(|value| {
            let half = fixes.iter().enumerate().filter(|(index, _)| index >> bit & 1 == value);
            changes(&Vec::from_iter(half.map(|(_, &fix)| fix)))
        });
        positions.retain(|change, position| {
            *position |= usize::from(with.contains(change)) << bit;
            with.contains(change) != without.contains(change)
        });
        if positions.is_empty() {
            break;
        }
    }
    positions.into_values().collect()
}

#[test]
fn many_harmful_fixes_take_few_trials() {
    let mut trials = 0;
    let kept = harmless(Vec::from_iter(0..3000), |fixes: &[u64]| {
        trials += 1;
        fixes.iter().copied().filter(|fix| fix % 3 == 0).collect()
    });
    assert_eq!(kept, Vec::from_iter((0..3000).filter(|fix| fix % 3 != 0)));
    assert_eq!(trials, 26);
}

#[test]
fn fixes_that_share_the_blame_hold_up_no_others() {
    let left_out = |is_harmful: fn(&[u64]) -> bool| {
        let kept =
            harmless(Vec::from_iter(0..100), |fixes| FxHashSet::from_iter(is_harmful(fixes).then_some(0)));
        assert!(!is_harmful(&kept));
        100 - kept.len()
    };
    assert_eq!(left_out(|fixes| fixes.contains(&7) || fixes.contains(&80)), 2);
    assert_eq!(left_out(|fixes| fixes.contains(&7) && fixes.contains(&80)), 1);
}

//! The names of jobs, under the hashes of keys.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Filed(FxHashMap<u64, SmallVec<[Arc<str>; 1]>>);

impl Filed {
    /// `keys_of` gives the keys of each of `jobs`.
    pub(super) fn new<J>(jobs: &FxHashMap<Arc<str>, J>, keys_of: impl Fn(&J) -> Vec<u64>) -> Filed {
        // In this order, each name goes at the end of its lists.
        let mut jobs = Vec::from_iter(jobs.iter().map(|(name, job)| (name, keys_of(job))));
        jobs.sort_unstable_by_key(|(name, _)| *name);
        let mut filed = Filed::default();
        filed.0.reserve(jobs.iter().map(|(_, keys)| keys.len()).sum());
        for (name, keys) in jobs {
            for key in keys {
                let names = filed.0.entry(key).or_default();
                if names.last().is_none_or(|last| !Arc::ptr_eq(last, name)) {
                    names.push(name.clone());
                }
            }
        }
        filed
    }

    /// Sorted.
    pub(super) fn under(&self, key: u64) -> &[Arc<str>] {
        self.0.get(&key).map_or(&[], |names| names)
    }

    pub(super) fn add(&mut self, name: &Arc<str>, keys: &[u64]) {
        for &key in keys {
            let names = self.0.entry(key).or_default();
            if let Err(index) = names.binary_search(name) {
                names.insert(index, name.clone());
            }
        }
    }

    pub(super) fn remove(&mut self, name: &Arc<str>, keys: &[u64]) {
        for key in keys {
            let Some(names) = self.0.get_mut(key) else { continue };
            if let Ok(index) = names.binary_search(name) {
                names.remove(index);
            }
            if names.is_empty() {
                self.0.remove(key);
            }
        }
    }
}

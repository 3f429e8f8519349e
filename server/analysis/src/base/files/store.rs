//! Where Nix keeps a tree that it has fetched.

use data_encoding::{BASE64, BitOrder, HEXLOWER, Specification};
use sha2::{Digest, Sha256};

use super::{DEFAULT_STORE, FileCache, path::join};

pub(crate) struct StorePath {
    pub(crate) path: String,
    /// Whether Nix has this very path, rather than one in a store that is mounted elsewhere.
    pub(crate) is_exact: bool,
}

impl StorePath {
    /// Where the tree with this `narHash` may be, likeliest first.
    pub(super) fn candidates(files: &FileCache, nar_hash: &str) -> Vec<StorePath> {
        let store = files.store();
        let hashed_with = [store].into_iter().chain((store != DEFAULT_STORE).then_some(DEFAULT_STORE));
        let candidate = |named: &str| {
            Some(StorePath { path: join(store, &name_in(named, nar_hash)?), is_exact: named == store })
        };
        hashed_with.filter_map(candidate).collect()
    }
}

fn name_in(store: &str, nar_hash: &str) -> Option<String> {
    let hash = HEXLOWER.encode(&BASE64.decode(nar_hash.strip_prefix("sha256-")?.as_bytes()).ok()?);
    let mut folded = [0; 20];
    for (index, byte) in Sha256::digest(format!("source:sha256:{hash}:{store}:source")).iter().enumerate() {
        folded[index % 20] ^= byte;
    }
    let mut base32 = Specification::new();
    base32.symbols.push_str("0123456789abcdfghijklmnpqrsvwxyz");
    base32.bit_order = BitOrder::LeastSignificantFirst;
    Some(base32.encoding().ok()?.encode(&folded).chars().rev().chain("-source".chars()).collect())
}

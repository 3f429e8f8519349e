//! What each commit of nix-nomad accepts, so that a `flake.lock` can choose the schema.

use crate::Dialect::{self, Current, Legacy};
use crate::{NomadVersion, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    /// Decided by the root option, `job` or `jobs`.
    pub dialect: Dialect,
    /// The version that its options were generated from. Without one, use [`Schema::lenient`].
    pub version: Option<NomadVersion>,
    /// Whether `port.<label>.static` is emitted as a static port rather than a dynamic one.
    pub static_ports_work: bool,
    /// The dialect of the options below the root. It differs from `dialect` for one commit.
    pub options_of: Dialect,
    /// Whether it has a volume's `sticky` ahead of the release that brought it.
    early_sticky: bool,
}

/// Looks up a commit from June 2022 or later, by its hash or by at least the first seven digits of it.
pub fn revision(commit: &str) -> Option<Revision> {
    let matches =
        |hash: &&str| hash.get(..commit.len()).is_some_and(|start| start.eq_ignore_ascii_case(commit));
    let (revision, _) = HISTORY.iter().find(|(_, hashes)| commit.len() >= 7 && hashes.iter().any(matches))?;
    Some(*revision)
}

impl Revision {
    const fn of(dialect: Dialect) -> Self {
        Self { dialect, version: None, static_ports_work: false, options_of: dialect, early_sticky: false }
    }

    /// Its options, as far as Nomad `version` has them.
    pub fn schema(self, version: NomadVersion) -> &'static Schema {
        if self.early_sticky && Some(version) == self.version {
            Schema::with_early_sticky()
        } else {
            Schema::get(self.options_of, version)
        }
    }
}

/// Oldest first. The versions come from each commit's generated options: its message can name another, because
/// nix-nomad pinned commits of Nomad's main branch rather than releases.
const HISTORY: &[(Revision, &[&str])] = &[
    // The first drafts, which also spell `groups` and `tasks`.
    (
        Revision::of(Current),
        &["a02286c3044e6750d0655530e680654dd965d54f", "5c9be96272dc52af08dff9706ed5025320383baf"],
    ),
    // From before Nomad 1.4, with `id` on services and checks.
    (
        Revision::of(Legacy),
        &[
            "c4df3cc18752f85d1a3b2adf2d9e42d569adc46b",
            "7b29a9b0a274e53386fa8d05c18dfa506a9237f4",
            "2d1b10b21cc196015191da31dec9bd2441a07fea",
            "7b85e17981556f659c1f30ac1788b9f0efd54272",
            "2fbf2be64d9c35208c812efecd1c4eb95b4a6b5d",
            "e46ff1c381bad8388d68a71787470b0bcdf3471d",
            "e035499de0fc2fa1a889ea60ea4a4b2a91d51670",
            "08115ff25751641c9e38909243af011d147aa038",
            "d661ca03468647dd989f82e1a38cb0c3f03baca7",
            "6ab01f17a76b9b9f52a74b443dce4b6d820e8137",
            "837588205a03dc74122cbf3560a09ac2789dd1fc",
            "0dc5c099b0c28e321c3cb89a12a29db45756d424",
            "043ae948a2b45a05e54718c9baf95e974953cb48",
            "054adcbdd0a836ae1c20951b67ed549131fd2d70",
            "cf97aa0281a52aa49b84ed9a42a3dfd2818e17f5",
        ],
    ),
    (
        Revision { version: Some(NomadVersion::new(1, 4)), ..Revision::of(Legacy) },
        &["06b2fb376b214fb51c7f2ac1c9e40c27e46fe0f1", "ffbb8c97b2b665ec3a0dd393af79c0192a5546db"],
    ),
    (
        Revision { version: Some(NomadVersion::new(1, 5)), ..Revision::of(Legacy) },
        &["3a847c889df2a216547656f908e8f3c55404d930"],
    ),
    (
        Revision { version: Some(NomadVersion::new(1, 9)), early_sticky: true, ..Revision::of(Legacy) },
        &["04ed18e475cba0456ef3e135365ed9a4722e742f"],
    ),
    (
        Revision { version: Some(NomadVersion::new(1, 11)), ..Revision::of(Legacy) },
        &[
            "b5b73467282172f9a32dad355e337ecd708b404f",
            "11f3aa514239a790af49eda805fb05d7c2dbe490",
            "a1cd6dbb955911ecc488e6562252fb6cc8358aca",
        ],
    ),
    // Nomad 2.0's options, which only the lenient legacy schema has.
    (Revision::of(Legacy), &["0ca67c350227024fbb7481f062b9a854af98abf8"]),
    (
        Revision { static_ports_work: true, ..Revision::of(Legacy) },
        &[
            "24a2d6ee267c3788f451e6b7afb8382fc3b931c7",
            "9bfc48e533ece3fc704a7c72e5f53bc66f431381",
            "ba684bd1caa0492c40bba362f2bb3a8a4f95af01",
        ],
    ),
    // The current dialect's options and conversions, still under `job`.
    (
        Revision { static_ports_work: true, options_of: Current, ..Revision::of(Legacy) },
        &["a6e0ce519a60eb3ef284bccf1d04e69497d4df93"],
    ),
    // These generate their options from the user's own Nomad package.
    (
        Revision { static_ports_work: true, ..Revision::of(Current) },
        &[
            "8e30eff98728e5c38d4a5479fbdbedb97cd820e7",
            "577d34d60629bc1ac2bc1e136ca20682dd439c80",
            "5e80c6c19bf9a3bc480a7f6d6d76faba9c1e8a31",
        ],
    ),
];

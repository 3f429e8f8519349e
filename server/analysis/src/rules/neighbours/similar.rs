//! Which names of services and tags are slips of each other.
//!
//! A name that is not ours may be anyone's, so this is much stricter than for options: `db-1` and `db-2`, or `cache-ro`
//! and `cache-rw`, are two services.

use nix::spelling;

/// Consul allows no longer name in DNS.
const LONGEST: usize = 63;

pub(super) fn is_slip(name: &str, of: &str) -> bool {
    if name == of || name.len().max(of.len()) > LONGEST {
        return false;
    }
    let words = |name: &str| Vec::from_iter(name.to_lowercase().split(['-', '_']).map(str::to_owned));
    let (ours, theirs) = (words(name), words(of));
    let mut different = ours.iter().zip(&theirs).filter(|(a, b)| a != b);
    match (different.next(), different.next()) {
        _ if spelling::fold(name) == spelling::fold(of) => true,
        (Some((a, b)), None) if ours.len() == theirs.len() => is_slip_of_word(a, b),
        _ => false,
    }
}

/// For where something else already says that the name is wrong.
pub(super) fn is_one_letter_off(a: &str, b: &str) -> bool {
    (3..=LONGEST).contains(&a.len().max(b.len()))
        && letters(a) != letters(b)
        && strsim::osa_distance(a, b) == 1
}

fn letters(word: &str) -> String {
    word.replace(|c: char| c.is_ascii_digit(), "")
}

fn is_slip_of_word(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    // As in `postgres` and `postgresql`.
    let is_longer_form = short.len() >= 5 && long.len() == short.len() + 2 && long.starts_with(short);
    letters(a) != letters(b)
        && (is_longer_form || letters(long).len() >= 4 && strsim::osa_distance(a, b) == 1)
}

/// Gives `visit` some texts, of which any two names that are slips of each other share one.
pub(super) fn variants(name: &str, mut visit: impl FnMut(&str)) {
    if name.len() > LONGEST || !name.is_ascii() {
        return;
    }
    let (folded, mut shorter) = (spelling::fold(name), String::new());
    visit(&folded);
    let mut without = |range: std::ops::Range<usize>| {
        shorter.clone_from(&folded);
        shorter.replace_range(range, "");
        visit(&shorter);
    };
    (0..folded.len()).for_each(|at| without(at..at + 1));
    let mut end = 0;
    for word in name.split(['-', '_']) {
        end += word.len();
        if word.len() >= 7 {
            without(end - 2..end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_share_a_variant_and_siblings_are_no_slips() {
        let all = |name| {
            let mut all = Vec::new();
            variants(name, |variant| all.push(variant.to_owned()));
            all
        };
        for (a, b) in [
            ("postgers", "postgres"),
            ("my_db", "my-db"),
            ("main-rabbitmq-1", "main-rabbit-1"),
            ("apii", "api"),
            ("Redis", "redis"),
            ("ridis", "redis"),
        ] {
            assert!(is_slip(a, b) && is_slip(b, a) && all(a).iter().any(|it| all(b).contains(it)), "{a}");
        }
        for (a, b) in [
            ("db-1", "db-2"),
            ("redis", "redis2"),
            ("postgres", "postgres16"),
            ("cache-ro", "cache-rw"),
            ("api", "app"),
            ("importer", "exporter"),
            ("web", "web-a"),
        ] {
            assert!(!is_slip(a, b) && !is_slip(b, a), "{a}");
        }
    }
}

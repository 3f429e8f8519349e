//! The files that a task is given: its artifacts and the payload of a dispatch.

use crate::{
    base::Fix,
    job::{Opt, effective::Task, runtime::leaves_allocation, views::TaskArtifact},
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/artifact";

    /// The path leads out of the allocation's folder. An artifact's starts in the task's folder, and a payload's in `local`.
    FILE_OUTSIDE_ALLOCATION = "file-outside-allocation", Validate, Error, Task {
        bad: r#"artifacts = [ { source = "https://example.com/app.zip"; destination = "../../app"; } ];"#,
        good: r#"artifacts = [ { source = "https://example.com/app.zip"; destination = "local/app"; } ];"#,
    }

    /// A checksum is `md5`, `sha1`, `sha256` or `sha512`, a colon, and the digest in hexadecimal. Nomad reads neither
    /// of Nix's own forms, SRI and base 32, and does not fetch checksums from a `file:`.
    INVALID_CHECKSUM = "invalid-checksum", Validate, Error, Task {
        bad: r#"artifacts = [ { source = "https://example.com/app"; options.checksum = "md5-1B2M2Y8AsgTpgAmY7PhCfg=="; } ];"#,
        good: r#"artifacts = [ { source = "https://example.com/app"; options.checksum = "md5:d41d8cd98f00b204e9800998ecf8427e"; } ];"#,
    }
}

/// Each with the bytes in its digest.
const ALGORITHMS: [(&str, usize); 4] = [("md5", 16), ("sha1", 20), ("sha256", 32), ("sha512", 64)];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) {
    stays_inside(cx, "task/local", task.dispatch_payload().inside().file());
    for artifact in task.artifacts().iter() {
        cx.table(
            &[*artifact],
            &[
                Row::required(TaskArtifact::source),
                Row::empty_or_one_of(TaskArtifact::mode, &["any", "file", "dir"]),
            ],
        );
        stays_inside(cx, "task", artifact.destination());
        checksum(cx, artifact.options().get("checksum"));
    }
}

fn stays_inside<'a>(cx: &mut Cx<'_, 'a>, base: &str, option: Opt<'a, &'a str>) -> Option<()> {
    let path = option.partial().set().filter(|path| leaves_allocation(base, path.text()))?;
    let message = format!("`{}` leads out of the allocation's folder; use fewer `..`", option.node().name());
    cx.report(&FILE_OUTSIDE_ALLOCATION, path.origin, message);
    Some(())
}

fn checksum<'a>(cx: &mut Cx<'_, 'a>, option: Opt<'a, &'a str>) -> Option<()> {
    let written = option.set().filter(|written| !has_variable(written))?;
    let text = written.trim();
    let (name, digest) = text.split_once(':').unwrap_or_default();
    let fault = match ALGORITHMS.iter().find(|(known, _)| *known == name) {
        Some((_, size)) if is_hex(digest) && digest.len() == 2 * size => return None,
        Some((_, size)) if is_hex(digest) => {
            format!("a digest by {name} has {} hexadecimal digits, and this has {}", 2 * size, digest.len())
        }
        Some(_) => "Nomad reads a digest only in hexadecimal".to_owned(),
        None => {
            "a checksum is `md5:`, `sha1:`, `sha256:` or `sha512:`, then the digest in hexadecimal".to_owned()
        }
    };
    let meant = in_nomads_form(text);
    let fix = meant.as_ref().and_then(|meant| cx.respell(written.origin.value, &written, meant));
    let advice = meant.map(|meant| format!("; write `\"{meant}\"`")).unwrap_or_default();
    cx.report(&INVALID_CHECKSUM, written.origin, fault + &advice)
        .fix(fix.map(|fix| Fix { title: "Write the checksum in Nomad's form".to_owned(), ..fix }));
    Some(())
}

fn has_variable(text: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    text.split("${").skip(1).any(|rest| rest.split_once('}').is_some_and(|(name, _)| is_name(name)))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Converts a hash in any of the forms that Nix reads.
fn in_nomads_form(text: &str) -> Option<String> {
    const BASE32: &str = "0123456789abcdfghijklmnpqrsvwxyz";
    const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (name, digest) = text.split_once([':', '-']).unwrap_or(("", text));
    let mut algorithms =
        ALGORITHMS.iter().filter(|(known, _)| name.is_empty() || known.eq_ignore_ascii_case(name));
    algorithms.find_map(|&(name, size)| {
        let hex = if is_hex(digest) {
            (digest.len() == 2 * size).then(|| digest.to_owned())?
        } else if digest.len() == (8 * size).div_ceil(5) {
            // Nix's base 32 is one number, whose last byte is the digest's first.
            let bits = bits(digest, BASE32, 5)?;
            to_hex(bits.rchunks_exact(8))
        } else {
            to_hex(bits(digest.trim_end_matches('='), BASE64, 6)?.chunks_exact(8))
        };
        (hex.len() == 2 * size).then(|| format!("{name}:{hex}"))
    })
}

fn bits(digits: &str, alphabet: &str, width: usize) -> Option<Vec<usize>> {
    let values: Vec<_> = digits.chars().map(|digit| alphabet.find(digit)).collect::<Option<_>>()?;
    Some(values.iter().flat_map(|value| (0..width).rev().map(move |bit| value >> bit & 1)).collect())
}

fn to_hex<'b>(bytes: impl Iterator<Item = &'b [usize]>) -> String {
    bytes.map(|bits| format!("{:02x}", bits.iter().fold(0, |byte, bit| byte << 1 | bit))).collect()
}

#[cfg(test)]
mod tests {
    use super::in_nomads_form;

    #[test]
    fn converts_the_forms_of_nix() {
        let hex = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
        let sri = "sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=";
        for form in [sri, "sha256:0mdqa9w1p6cmli6976v4wi0sw9r4p5prkj7lzfd1877wk11c9c73", &hex[7..]] {
            assert_eq!(in_nomads_form(form).as_deref(), Some(hex), "{form}");
        }
        for other in ["", "sha256:abcd", "file:https://example.com/SUMS", "sha1-é"] {
            assert_eq!(in_nomads_form(other), None, "{other}");
        }
    }
}

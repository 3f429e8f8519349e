//! Version ranges, as HashiCorp's go-version and Nomad's stricter `semver` operator read them.

use std::ops::Range;

/// The white space of Go's regular expressions.
const SPACE: [char; 5] = [' ', '\t', '\n', '\r', '\x0c'];

/// Finds the first comparison that does not parse, and says why.
pub(super) fn check(range: &str, is_semver: bool) -> Result<(), (Range<usize>, &'static str)> {
    let mut start = 0;
    for part in range.split(',') {
        let comparison = part.trim_matches(SPACE);
        let operator = ["~>", ">=", "<=", "!=", "=", ">", "<"]
            .into_iter()
            .find(|operator| comparison.starts_with(operator));
        let version = comparison[operator.map_or(0, str::len)..].trim_start_matches(SPACE);
        let why = match operator {
            Some("~>") if is_semver => {
                Some("only the `version` operator has `~>`; write two bounds, such as `>= 1.2, < 2`")
            }
            _ if is_version(version, is_semver) => None,
            _ if comparison.is_empty() => Some("a comparison is empty; remove the extra comma"),
            _ if version.contains("||") => Some("there is no `||`; all comparisons must hold"),
            _ if version.contains(['<', '>']) => Some("put a comma between comparisons, as in `>= 1.2, < 2`"),
            _ if version.starts_with('=') => Some("write `=` or no operator for an exact version"),
            _ => Some("write comparisons of plain versions, such as `>= 1.2, < 2`"),
        };
        if let Some(why) = why {
            let first = start + part.len() - part.trim_start_matches(SPACE).len();
            return Err((first..first + comparison.len(), why));
        }
        start += part.len() + 1;
    }
    Ok(())
}

fn is_version(text: &str, is_semver: bool) -> bool {
    let is_label = |label: &str| {
        label.split('.').all(|word| {
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-~".contains(&byte))
        })
    };
    let text = text.strip_prefix('v').unwrap_or(text);
    let (text, build) = text.split_once('+').map_or((text, None), |(text, build)| (text, Some(build)));
    let (numbers, prerelease) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    numbers.split('.').all(|number| number.parse::<i64>().is_ok())
        && build.is_none_or(is_label)
        && (prerelease.is_empty()
            || if is_semver {
                prerelease.strip_prefix('-').is_some_and(is_label)
            } else {
                is_label(prerelease)
            })
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn agrees_with_nomad() {
        let verdicts = |range| (check(range, false).is_ok(), check(range, true).is_ok());
        for range in ["1", "v1.2.3.4", " >= 1.2 ,<2 ", "!=1.0-rc.1+x", "=01.2", "1.0-0~a"] {
            assert_eq!(verdicts(range), (true, true), "{range}");
        }
        for range in ["~> 1.2", "1.2beta", "1.0-"] {
            assert_eq!(verdicts(range), (true, false), "{range}");
        }
        for range in
            ["1,", "==1", "^1", "1.x", "1.", "V1", ">1 <2", "1+", "1-a..b", "9223372036854775808", "é"]
        {
            assert_eq!(verdicts(range), (false, false), "{range}");
        }
        assert_eq!(check(">= 1,  ^2 ", false).unwrap_err().0, 7..9);
    }
}

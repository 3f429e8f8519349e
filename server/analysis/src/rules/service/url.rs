//! Whether Go's `net/url` takes a text as a relative reference.

/// What is wrong with `text`, in words that follow it in a message.
pub(super) fn relative_fault(text: &str) -> Option<&'static str> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let path = text.split('?').next().unwrap_or(text);
    if text.bytes().any(|byte| byte.is_ascii_control()) {
        Some("has a control character; remove it")
    } else if path.split('/').next().is_some_and(|first| first.contains(':')) {
        Some("starts like a whole URL; write only the path, from its first `/`")
    } else if has_bad_escape(path) || has_bad_escape(fragment) {
        Some("has a `%` without two hex digits after it; write `%25` for the sign itself")
    } else {
        let authority = path.strip_prefix("//")?.split('/').next()?;
        (!is_authority(authority))
            .then_some("starts with `//`, so what follows is read as a host; write one `/`")
    }
}

fn has_bad_escape(text: &str) -> bool {
    let starts_with_byte = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    !text.split('%').skip(1).all(starts_with_byte)
}

/// IPv6 addresses are not checked.
fn is_authority(authority: &str) -> bool {
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let has_port =
        host.rsplit_once(':').is_none_or(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    !authority.contains([' ', '\\', '^', '`', '{', '|', '}']) && (has_port || host.starts_with('['))
}

#[cfg(test)]
mod tests {
    use super::relative_fault;

    #[test]
    fn agrees_with_nomad() {
        for path in [
            "/", "health", "/a b", "/a:b", "/a%20b", "/a?q=%zz", "?a:b", "//health", "//h:80/a", "///a b",
            "/é",
        ] {
            assert_eq!(relative_fault(path), None, "{path}");
        }
        for path in
            ["http://h/a", ":80/a", "1a:b", "/a%", "/a%2", "/%é1", "/a#%zz", "/a\n", "//h:x/a", "//a b"]
        {
            assert!(relative_fault(path).is_some(), "{path}");
        }
    }
}

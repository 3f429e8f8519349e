//! The functions that a template can call.

use std::borrow::Cow;

use crate::job::runtime::catalog::Entry;

pub(crate) fn exists(name: &str) -> bool {
    match name.strip_prefix("sprig_") {
        Some(name) => sprig().any(|known| known == name),
        None => FUNCTIONS.iter().any(|(known, _)| *known == name),
    }
}

/// Whether it is Go's own, which no client can deny.
pub(crate) fn is_of_go(name: &str) -> bool {
    const OF_GO: usize = 19;
    FUNCTIONS[..OF_GO].iter().any(|(known, _)| *known == name)
}

/// The functions that every client has, each with a sentence about it.
pub(crate) fn all() -> impl Iterator<Item = (Cow<'static, str>, &'static str)> {
    const FROM_SPRIG: &str =
        "From [the Sprig library](https://masterminds.github.io/sprig/), where it has no `sprig_`.";
    let of_sprig = sprig().filter(|name| !UNREPEATABLE_SPRIG.contains(name));
    let own = FUNCTIONS.iter().map(|&(name, text)| (name.into(), text));
    own.chain(of_sprig.map(|name| (format!("sprig_{name}").into(), FROM_SPRIG)))
}

/// Sprig's functions, which a template calls with `sprig_` before the name.
pub(crate) fn sprig() -> impl Iterator<Item = &'static str> {
    include_str!("sprig.txt").split_ascii_whitespace()
}

/// Those of Sprig's functions that depend on the time, on chance or on the host. Current clients leave them out.
pub(crate) const UNREPEATABLE_SPRIG: &[&str] = &[
    "date",
    "dateInZone",
    "dateModify",
    "date_in_zone",
    "date_modify",
    "env",
    "expandenv",
    "getHostByName",
    "htmlDate",
    "htmlDateInZone",
    "now",
    "randAlpha",
    "randAlphaNum",
    "randAscii",
    "randBytes",
    "randNumeric",
    "uuidv4",
];

pub(crate) const ENV_READS: &[&str] = &["env", "mustEnv", "envOrDefault"];
pub(crate) const VAULT_READS: &[&str] = &["secret", "secrets", "pkiCert"];
pub(crate) const CONSUL_KEY_READS: &[&str] =
    &["key", "keyOrDefault", "keyExists", "ls", "safeLs", "tree", "safeTree"];
pub(crate) const NOMAD_VARIABLE_READS: &[&str] =
    &["nomadVar", "nomadVarExists", "nomadVarList", "nomadVarListSafe"];
pub(crate) const SERVICE_READS: &[&str] = &["service", "connect", "nomadService"];

/// Go's own, then consul-template's.
pub(crate) const FUNCTIONS: &[Entry] = &[
    ("and", "The first empty argument, or else the last."),
    ("or", "The first argument that is not empty, or else the last."),
    ("not", "Whether the argument is empty."),
    ("eq", "Whether the first argument equals any of the others."),
    ("ne", "Whether two values differ."),
    ("lt", "Whether the first value is below the second."),
    ("le", "Whether the first value is at most the second."),
    ("gt", "Whether the first value is above the second."),
    ("ge", "Whether the first value is at least the second."),
    ("len", "The length of a string, list or map."),
    ("index", "The element of a list or map at the given keys."),
    ("slice", "The part of a string or list between two positions."),
    ("call", "Calls a function value with the other arguments."),
    ("print", "Joins its arguments into a string."),
    ("printf", "Formats its arguments, as in `printf \"%s:%d\" .Address .Port`."),
    ("println", "Joins its arguments with spaces, and ends the line."),
    ("html", "Escapes text for HTML."),
    ("js", "Escapes text for JavaScript."),
    ("urlquery", "Escapes text for a URL's query."),
    ("env", "A variable of the task or the node; empty if there is none."),
    ("envOrDefault", "A variable of the task or the node, or the fallback if there is none."),
    ("mustEnv", "A variable of the task or the node; rendering fails if it is empty."),
    ("nomadVar", "The items of the Nomad variable at a path; waits until it exists."),
    ("nomadVarExists", "Whether there is a Nomad variable at a path."),
    ("nomadVarList", "The Nomad variables under a prefix, without their items."),
    ("nomadVarListSafe", "Like `nomadVarList`, but waits while there are none."),
    ("nomadService", "The instances of a service registered with Nomad."),
    ("nomadServices", "The names and tags of all services registered with Nomad."),
    ("key", "The value of a Consul key; waits until it exists."),
    ("keyExists", "Whether a Consul key exists."),
    ("keyOrDefault", "The value of a Consul key, or the fallback if there is none."),
    ("ls", "The Consul keys directly under a prefix, with their values."),
    ("safeLs", "Like `ls`, but waits while there are none."),
    ("tree", "The Consul keys at any depth under a prefix, with their values."),
    ("safeTree", "Like `tree`, but waits while there are none."),
    ("service", "The healthy instances of a Consul service."),
    ("services", "The names and tags of all Consul services."),
    ("connect", "The healthy instances of a Consul service that take Connect traffic."),
    ("datacenters", "The names of Consul's datacenters."),
    ("node", "A Consul node with its services; by default the local one."),
    ("nodes", "All Consul nodes."),
    ("partitions", "Consul's admin partitions."),
    ("peerings", "The clusters that Consul is peered with."),
    ("exportedServices", "The services that a Consul partition exports."),
    ("importedServices", "The services that a Consul partition imports."),
    ("caRoots", "The root certificates that Connect trusts."),
    ("caLeaf", "A Connect certificate and key for a service."),
    ("secret", "Reads a Vault path, or writes to it when given `key=value` arguments."),
    ("secrets", "The names under a Vault path."),
    ("pkiCert", "A certificate from Vault's PKI engine, reused until it nears expiry."),
    ("file", "The contents of a file in the task's directory."),
    ("scratch", "A store for values that lasts for one rendering."),
    ("base64Decode", "Decodes standard Base64."),
    ("base64Encode", "Encodes as standard Base64."),
    ("base64URLDecode", "Decodes URL-safe Base64."),
    ("base64URLEncode", "Encodes as URL-safe Base64."),
    ("byKey", "Groups the pairs of `tree` by their first directory."),
    ("byMeta", "Groups service instances by the values of meta keys."),
    ("byPort", "Groups service instances by port."),
    ("byTag", "Groups services or their instances by tag."),
    ("contains", "Whether a value is in the list that follows it."),
    ("containsAll", "Whether all values of one list are in a second."),
    ("containsAny", "Whether any value of one list is in a second."),
    ("containsNone", "Whether no value of one list is in a second."),
    ("containsNotAll", "Whether some value of one list is missing from a second."),
    ("in", "Whether a list or string holds the value that follows it."),
    ("explode", "Turns the pairs of `ls` or `tree` into nested maps."),
    ("explodeMap", "Turns a map whose keys are paths into nested maps."),
    ("mergeMap", "Adds to a map the keys of another that it lacks."),
    ("mergeMapWithOverride", "Merges two maps; the second wins."),
    ("loop", "The integers of a range, for use with `range`."),
    ("indent", "Indents each line by a number of spaces."),
    ("join", "Joins a list of strings with a separator."),
    ("split", "Splits a string at a separator."),
    ("splitToMap", "Splits a string into pairs, and each into a key and a value."),
    ("trim", "Strips the given characters from both ends."),
    ("trimPrefix", "Strips a prefix, if it is there."),
    ("trimSuffix", "Strips a suffix, if it is there."),
    ("trimSpace", "Strips white space from both ends."),
    ("replaceAll", "Replaces each occurrence of one string by another."),
    ("regexMatch", "Whether a regular expression matches a string."),
    ("regexReplaceAll", "Replaces each match of a regular expression."),
    ("toLower", "The string in lower case."),
    ("toUpper", "The string in upper case."),
    ("toTitle", "The string with each word capitalised."),
    ("parseBool", "Reads a string as a boolean."),
    ("parseFloat", "Reads a string as a floating-point number."),
    ("parseInt", "Reads a string as an integer."),
    ("parseUint", "Reads a string as an integer that is not negative."),
    ("parseJSON", "Reads a string as JSON."),
    ("parseYAML", "Reads a string as YAML."),
    ("toJSON", "Writes a value as JSON, which also quotes it for an `env` template."),
    ("toJSONPretty", "Writes a value as indented JSON."),
    ("toUnescapedJSON", "Writes a value as JSON, leaving `<`, `>` and `&` as they are."),
    ("toUnescapedJSONPretty", "Writes a value as indented JSON, leaving `<`, `>` and `&` as they are."),
    ("toTOML", "Writes a map as TOML."),
    ("toYAML", "Writes a map as YAML."),
    ("md5sum", "The MD5 digest of a string, in hexadecimal."),
    ("sha256Hex", "The SHA-256 digest of a string, in hexadecimal."),
    ("hmacSHA256Hex", "The HMAC-SHA-256 of a message under a key, in hexadecimal."),
    ("sockaddr", "Picks one of the client's addresses with a go-sockaddr expression."),
    ("timestamp", "The current time in UTC, optionally in a Go layout."),
    ("add", "The sum of two numbers."),
    ("subtract", "The second number minus the first."),
    ("multiply", "The product of two numbers."),
    ("divide", "The second number divided by the first."),
    ("modulo", "The remainder of the second number divided by the first."),
    ("minimum", "The smaller of two numbers."),
    ("maximum", "The larger of two numbers."),
    ("executeTemplate", "Renders a `define` into a string; clients deny it by default."),
    ("plugin", "Runs a program and gives its output; clients deny it by default."),
    ("writeToFile", "Writes a string to a file; clients deny it by default."),
    ("spew_dump", "Prints a value's structure to the client's output."),
    ("spew_printf", "Prints formatted values with their structure to the client's output."),
    ("spew_sdump", "A value's structure, as a string."),
    ("spew_sprintf", "Formats values with their structure."),
];

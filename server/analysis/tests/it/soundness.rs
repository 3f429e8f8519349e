//! What cannot be known never causes an error.

use nix::syntax::{Parse, SyntaxKind::*, SyntaxNode};
use nix_nomad_ls_analysis::Severity;

use crate::{
    cases,
    fixture::{self, FLAKE, Fixture},
};

/// These hold an invalid definition that another module overrides. With that module unknown, the one assumption
/// applies: unseen code does not override what is visibly invalid.
const RELY_ON_AN_OVERRIDE: [&str; 2] =
    ["valid-job-key-space-id-overridden.nix", "valid-mkforce-overrides-bad-value.nix"];

fn is_expression(node: &SyntaxNode) -> bool {
    let is_name = node.parent().is_some_and(|parent| {
        matches!(parent.kind(), NODE_ATTRPATH | NODE_INHERIT | NODE_IDENT_PARAM | NODE_PAT_BIND)
            || parent.kind() == NODE_PAT_ENTRY && node.prev_sibling().is_none()
    });
    let is_part = [
        NODE_ROOT,
        NODE_ATTRPATH,
        NODE_ATTRPATH_VALUE,
        NODE_INHERIT,
        NODE_INHERIT_FROM,
        NODE_INTERPOL,
        NODE_DYNAMIC,
    ];
    !is_name
        && !is_part.contains(&node.kind())
        && ![NODE_PATTERN, NODE_PAT_ENTRY, NODE_PAT_BIND, NODE_IDENT_PARAM].contains(&node.kind())
}

/// Each expression is replaced once, in one of the forms that an unknown value takes.
#[test]
fn replacing_any_expression_of_a_valid_job_with_an_unknown_gives_no_error() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut faults, mut replaced) = (String::new(), 0);
    for case in
        cases::all().iter().filter(|case| case.kind == "valid" && !RELY_ON_AN_OVERRIDE.contains(&&*case.file))
    {
        let text = case.text();
        Fixture::with(&format!("{text}{FLAKE}"), |fixture| {
            for node in Parse::new(&text).root().descendants().filter(is_expression) {
                let form = match (random.u8(..4), node.kind()) {
                    (0, _) => format!("(if <unseen> then {node} else <unseen>)"),
                    (1, NODE_STRING) => "\"${<unseen>}\"".to_owned(),
                    (1, NODE_LIST) => "([ ] ++ <unseen>)".to_owned(),
                    (1, NODE_ATTR_SET) => "({ } // <unseen>)".to_owned(),
                    _ => "(<unseen>)".to_owned(),
                };
                let mut changed = text.clone();
                changed.replace_range(std::ops::Range::<usize>::from(node.text_range()), &form);
                fixture.workspace.set_buffer(&fixture.files[0].0, changed, None);
                let report = fixture.report();
                replaced += 1;
                if report.findings.iter().any(|finding| finding.severity == Severity::Error) {
                    faults += &format!("{}: `{node}` as `{form}`\n{}", case.file, fixture::describe(&report));
                }
            }
        });
    }
    assert!(replaced > 1_000 && faults.is_empty(), "{faults}");
}

//! Blocks that are pasted into Nix files.

use expect_test::expect;
use nix::{limits::with_stack, syntax::Parse};
use nix_nomad_ls_convert::paste;
use schema::Dialect;

/// The file after converting the block at `$0`.
fn converted(file: &str, dialect: Dialect) -> Option<String> {
    let (offset, mut text) = (file.find("$0").unwrap(), file.replace("$0", ""));
    for (range, new) in with_stack(|| paste(&text, offset, dialect))?.edits.into_iter().rev() {
        text.replace_range(range, &new);
    }
    assert!(Parse::new(&text).error().is_none(), "{text}");
    Some(text)
}

#[test]
fn the_outermost_block_is_converted_and_gets_its_arguments() {
    let file = r#"{ pkgs, ... }:
{
  jobs.web.group.app = {
    task "server" {
      kill_timeout = "30s"
      template {
        $0data = <<EOF
{ unbalanced
EOF
      }
    }
  };
}
"#;
    expect![[r#"
        { nix-nomad, pkgs, ... }:
        {
          jobs.web.group.app = {
            task.server = {
              killTimeout = 30 * nix-nomad.time.second;
              templates = [
                {
                  data = ''
                    { unbalanced
                  '';
                }
              ];
            };
          };
        }
    "#]]
    .assert_eq(&converted(file, Dialect::Current).unwrap());
}

#[test]
fn the_place_decides_what_a_name_means() {
    let at = |path: &str| {
        converted(&format!("{{\n  {path} = {{\n    $0task \"t\" {{}}\n  }};\n}}"), Dialect::Legacy)
    };
    assert!(at("job.web").unwrap().contains("group.t.task.t = {"));
    assert!(at("job.web.group.app").unwrap().contains(" task.t = {"));
    assert!(at("shared").unwrap().contains(" task.t = {"));
    assert_eq!(at("job.web.update"), None);
}

#[test]
fn a_block_joins_the_list_that_is_there() {
    let beside = "{\n  job.a.group.g = {\n    services = [\n      { name = \"a\"; }\n    ];\n    $0service { port = 80 }\n  };\n}\n";
    let inside = "{\n  job.a.group.g = {\n    services = [\n      { name = \"a\"; }\n      $0service { port = 80 }\n    ];\n  };\n}\n";
    let [beside, inside] = [beside, inside].map(|file| converted(file, Dialect::Legacy).unwrap());
    assert_eq!(beside, inside);
    expect![[r#"
        {
          job.a.group.g = {
            services = [
              { name = "a"; }
              { port = "80"; }
            ];
          };
        }
    "#]]
    .assert_eq(&inside);
}

#[test]
fn what_cannot_be_translated_is_left_alone() {
    assert_eq!(converted("{\n  jobs.a = {\n    $0meta { a = var.b }\n  };\n}", Dialect::Current), None);
    assert_eq!(
        converted("{\n  jobs.a = {\n    meta { a = 1 }\n    $0type =\n  };\n}", Dialect::Current),
        None
    );
}

#[test]
fn a_function_without_a_pattern_gets_one() {
    for (old, new) in [("_:", "{ nix-nomad, ... }:"), ("args:", "{ nix-nomad, ... }@args:")] {
        let file = format!("{old}\n{{\n  jobs.web = {{\n    $0update {{ stagger = \"5s\" }}\n  }};\n}}");
        assert_eq!(converted(&file, Dialect::Current).unwrap().lines().next(), Some(new));
    }
}

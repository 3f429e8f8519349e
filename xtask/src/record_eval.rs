//! `cargo xtask record-eval`: writes what real Nix answers into the cases of `testdata/eval/recorded`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

/// Ends a case. The answer follows it.
const MARK: &str = " #=>";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A checkout of nix-community/nixpkgs.lib.
    checkout: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let lib = args.checkout.join("lib");
    let lib = lib.canonicalize().with_context(|| format!("cannot find {}", lib.display()))?;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/eval");
    for entry in fs::read_dir(folder.join("recorded"))? {
        let path = entry?.path();
        let text = fs::read_to_string(&path)?;
        let preamble = text.lines().next().unwrap_or_default();
        let (mut recorded, mut case) = (format!("{preamble}\n"), String::new());
        for line in text.lines().skip(1) {
            let Some((last, _)) = line.split_once(MARK) else {
                case += &format!("{line}\n");
                continue;
            };
            case += last;
            let answer = ask_nix(&format!("{preamble}\n{case}"), &lib, &folder)?;
            recorded += &format!("{}{MARK} {answer}\n", std::mem::take(&mut case));
        }
        fs::write(&path, recorded + &case)?;
    }
    Ok(())
}

/// The expression's JSON, or `fails`.
fn ask_nix(expression: &str, lib: &Path, folder: &Path) -> Result<String> {
    let output = Command::new("nix-instantiate")
        .args(["--store", "dummy://", "--readonly-mode", "--eval", "--strict", "--json", "--expr"])
        .arg(format!("{{ libPath }}: let lib = import libPath; in {expression}"))
        .args(["--argstr", "libPath"])
        .arg(lib)
        .current_dir(folder)
        .output()
        .context("cannot run nix-instantiate")?;
    Ok(if output.status.success() { String::from_utf8(output.stdout)?.trim().into() } else { "fails".into() })
}

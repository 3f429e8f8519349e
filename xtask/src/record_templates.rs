//! `cargo xtask record-templates`: writes what Go's `text/template` answers into `testdata/templates/recorded.txt`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Ends a case. The answer follows it.
const MARK: &str = " #=>";

pub(crate) fn run() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/templates");
    let path = folder.join("recorded.txt");
    let text = fs::read_to_string(&path)?;
    let cases = text.lines().filter_map(|line| Some(line.split_once(MARK)?.0.replace('⏎', "\n")));
    let output = Command::new("go")
        .args(["run", "answer.go"])
        .args(cases)
        .current_dir(folder)
        .output()
        .context("cannot run go")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut answers = serde_json::from_slice::<Vec<Result<String, String>>>(&output.stdout)?.into_iter();
    let mut recorded = String::new();
    for line in text.lines() {
        recorded += &match line.split_once(MARK) {
            Some((case, _)) => match answers.next().context("Go left a case out")? {
                Ok(output) => format!("{case}{MARK} {}\n", serde_json::to_string(&output)?),
                Err(failure) => format!("{case}{MARK} {failure}\n"),
            },
            None => format!("{line}\n"),
        };
    }
    Ok(fs::write(path, recorded)?)
}

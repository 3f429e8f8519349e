//! Measures `diff` beside `check`.

use anyhow::Result;

use super::{
    Run, STYLES, in_turns, row,
    workspace::{Style, Workspace},
};
use crate::git::Repository;

pub(super) fn run(binary: &str) -> Result<()> {
    for (style, name) in STYLES {
        let workspace = Workspace::generate(style, 1_000, 1)?;
        let folder = workspace.path("");
        for words in
            ["init -q", "add -A", "-c user.name=bench -c user.email=bench@example.com commit -qm jobs"]
        {
            Repository(&folder).git(&Vec::from_iter(words.split(' ')))?;
        }
        let one_job = ("one job changed", "jobs/0.nix", ":1.0", ":1.1");
        let all_jobs = ("all changed by the helper", "kit.nix", "cpu = 200", "cpu = 250");
        for (work, file, old, new) in
            [one_job].into_iter().chain((style == Style::Helpers).then_some(all_jobs))
        {
            workspace.replace(file, old, new)?;
            let lines = [format!("{binary} diff --exit-code"), format!("{binary} check")];
            let in_folder =
                |line, argument: &str| Run { folder: Some(&folder), ..Run::new(line, argument.into()) };
            let mut runs = [Run { status: 1, ..in_folder(&lines[0], "HEAD") }, in_folder(&lines[1], ".")];
            let times = in_turns(11, &mut runs, Run::time)?;
            row(&format!("`diff`, 1,000 jobs, {name}, {work}"), "ms", times[0], Some(("`check`", times[1])));
            row("its peak memory", "MiB", runs[0].peak, Some(("`check`", runs[1].peak)));
        }
    }
    Ok(())
}

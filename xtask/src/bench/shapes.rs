//! Generates projects that are large in one particular way.

use std::fs;

use anyhow::Result;

use super::workspace::{Style, Workspace};

/// `listed` jobs in the configuration and `unloaded` beside it, with or without a module from a flake input.
pub(super) fn unloaded_files(listed: usize, unloaded: usize, has_unseen_module: bool) -> Result<Workspace> {
    let workspace = Workspace::generate(Style::Literal, listed + unloaded, 1)?;
    fs::create_dir(workspace.path("parked"))?;
    for index in listed..listed + unloaded {
        fs::rename(workspace.job_file(index), workspace.path(&format!("parked/{index}.nix")))?;
    }
    if has_unseen_module {
        workspace.replace("flake.nix", "./default.nix", "./default.nix platform.nomadModules.default")?;
        workspace.replace("flake.nix", "nix-nomad, ", "nix-nomad, platform, ")?;
    }
    Ok(workspace)
}

/// One file, in which each job has a wrong name, a wrong type and a value that Nomad rejects.
pub(super) fn faults(jobs: usize) -> Result<Workspace> {
    let workspace = Workspace::generate(Style::Literal, 1, jobs)?;
    let faults = [("killTimeout", "kill_timeout"), ("\"4\"", "4"), ("port = \"http\"", "port = \"htp\"")];
    faults.iter().try_for_each(|(right, wrong)| workspace.replace("jobs/0.nix", right, wrong))?;
    Ok(workspace)
}

/// Each has one job.
pub(super) fn configurations(count: usize) -> Result<Workspace> {
    let workspace = Workspace::generate(Style::Literal, count, 1)?;
    let call = |index| {
        format!(
            "nomadConfigurations.c{index} = nix-nomad.lib.nomadConfiguration {{ modules = [ ./jobs/{index}.nix ]; }};\n"
        )
    };
    let only =
        "nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./default.nix ]; };";
    workspace.replace("flake.nix", only, &(0..count).map(call).collect::<String>())?;
    Ok(workspace)
}

//! Measures the rules that look beyond one job, on jobs that give each of them work.

use std::fs;

use anyhow::Result;

use super::{
    Editor, NAME_IN_JOB, Run, in_turns, row,
    workspace::{Style, Workspace},
};

const CLIENT: &str = r#"datacenter = "dc1"
acl { enabled = true }
client { enabled = true }
"#;

pub(super) fn run(binary: &str) -> Result<()> {
    let ours = format!("{binary} --check --deny-warnings --deny-incomplete");
    let (alone, small, large) = (linked_jobs(1_000)?, cluster(1_000)?, cluster(10_000)?);
    let mut runs = [&alone, &small, &large].map(|workspace| Run::new(&ours, workspace.path("")));
    let times = in_turns(11, &mut runs, Run::time)?;
    row("`--check`, 1,000 linked jobs with `agents`", "ms", times[1], Some(("without `agents`", times[0])));
    row("`--check`, 10,000 linked jobs with `agents`", "ms", times[2], Some(("1,000 jobs", times[1])));

    let few = cluster(100)?;
    let open = |workspace: &Workspace| Editor::ready(binary, &workspace.path(""), &workspace.job_file(5));
    let times = in_turns(500, &mut [open(&few)?, open(&large)?], |editor| editor.toggle_fault(NAME_IN_JOB))?;
    row("Edit in one of 10,000 linked jobs", "ms", times[1], Some(("among 100", times[0])));
    Ok(())
}

fn cluster(count: usize) -> Result<Workspace> {
    let workspace = linked_jobs(count)?;
    fs::write(workspace.path("client.hcl"), CLIENT)?;
    fs::write(workspace.path("nix-nomad-ls.toml"), r#"agents = ["client.hcl"]"#)?;
    Ok(workspace)
}

/// Each has a static port and a router, and looks up the service of the next.
fn linked_jobs(count: usize) -> Result<Workspace> {
    let workspace = Workspace::generate(Style::Literal, count, 1)?;
    for index in 0..count {
        let (file, next) = (format!("jobs/{index}.nix"), (index + 1) % count);
        let tag = format!("traefik.http.routers.r{index}.rule=Host(`r{index}.example.com`)");
        let lookup = format!(r#"{{{{ range nomadService "app-{next}-0" }}}}{{{{ .Address }}}}{{{{ end }}}}"#);
        workspace.replace(&file, "port.http.to = 8080", &format!("port.http.static = {}", 2_000 + index))?;
        workspace.replace(
            &file,
            "provider = ",
            &format!(r#"tags = [ "traefik.enable=true" "{tag}" ]; provider = "#),
        )?;
        workspace.replace(&file, "listen = ", &format!("{lookup} listen = "))?;
    }
    Ok(workspace)
}

//! What a request about one job costs among many jobs, beside what it costs among few.

use std::{fs, time::Duration};

use anyhow::Result;
use serde_json::json;

use super::{
    editor::Editor,
    in_turns, median, row,
    workspace::{Style, Workspace},
};

type Measure<'m> = &'m dyn Fn(&Workspace, &mut Editor) -> Result<Duration>;

pub(super) fn run(binary: &str) -> Result<()> {
    let open = |jobs| -> Result<_> {
        let workspace = Workspace::generate(Style::Helpers, jobs, 1)?;
        // The port's label is then one job's own, and not also the helper's.
        workspace.replace("kit.nix", r#"ports = [ "http" ];"#, "inherit ports;")?;
        workspace.replace("kit.nix", "{ image, ", r#"{ image, ports ? [ "http" ], "#)?;
        workspace.replace("jobs/5.nix", "memory = ", r#"ports = [ "http" ]; memory = "#)?;
        workspace.replace("jobs/5.nix", "http", "html")?;
        Ok((Editor::ready(binary, &workspace.path(""), &workspace.job_file(5))?, workspace))
    };
    let mut servers = [open(10_000)?, open(100)?];
    let mut compare = |work: &str, measure: Measure<'_>| -> Result<()> {
        let times = in_turns(101, &mut servers, |(editor, workspace)| measure(workspace, editor))?;
        row(&format!("{work}, among 10,000 jobs"), "ms", times[0], Some(("among 100", times[1])));
        Ok(())
    };
    compare("References to a port", &|_, editor| references(editor))?;
    compare("Rename of a port", &|_, editor| {
        let mut params = editor.place_after("port.ht")?;
        params["newName"] = "web".into();
        editor.time("textDocument/rename", params)
    })?;
    compare("References after a change to README.md", &|workspace, editor| {
        let readme = workspace.path("README.md");
        fs::write(&readme, fs::read_to_string(&readme).unwrap_or_default() + "More.\n")?;
        let change = json!({ "uri": format!("file://{}", readme.display()), "type": 2 });
        editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [change] }))?;
        references(editor)
    })?;

    let [(editor, _), _] = &mut servers;
    let search = json!({ "query": "app-9999" });
    let whole = median(5, || editor.time("workspace/symbol", search.clone()))?;
    let after =
        median(11, || editor.abandon("workspace/symbol", search.clone()).and_then(|()| references(editor)))?;
    row("References after a cancelled search of 10,000 jobs", "ms", after, Some(("the whole search", whole)));
    Ok(())
}

fn references(editor: &mut Editor) -> Result<Duration> {
    let mut params = editor.place_after("port.ht")?;
    params["context"] = json!({ "includeDeclaration": true });
    editor.time("textDocument/references", params)
}

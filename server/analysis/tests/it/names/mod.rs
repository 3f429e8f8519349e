//! Port labels, volumes, tasks, services, run-time variables and template functions in an editor.

mod completion;
mod missed;
pub(crate) mod navigation;
mod rename;
mod services;

/// A job whose group has a few of each kind of name, and then `body`.
fn group(body: &str) -> String {
    format!(
        r#"{{ lib, ... }}: {{
  jobs.web.group.app = {{
    networks = [ {{ mode = "bridge"; port.http = {{ }}; port.http-admin = {{ }}; }} ];
    volume.data = {{ type = "host"; source = "disk"; }};
    meta.owner = "é😀";
    task.server.driver = "docker";
    task.server.env.MODE = "fast";
    {body}
  }};
  jobs.z.group.z = {{ networks = [ {{ port.other = {{ }}; }} ]; task.z = {{ driver = "exec"; config.command = "z"; }}; }};
}}
"#
    )
}

fn task(body: &str) -> String {
    group(&format!("task.server = {{\n      {body}\n    }};"))
}

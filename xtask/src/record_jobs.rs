//! Registers jobs with a Nomad server, and records how it holds them. The job model is tested against that.

use std::{
    fmt::Write,
    fs,
    io::{self, Read, Write as _},
    net::{Shutdown, SocketAddr, TcpListener},
    path::Path,
    thread,
};

use analysis::{MemoryDisk, Selection, Workspace};
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use crate::{convert_rate::Server, nomad::DEFAULT_ADDRESS};

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata");

pub(crate) const FLAKE: &str = r#"{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./job.nix ]; };
  };
}"#;

/// What differs from one registration to the next.
const VOLATILE: [&str; 4] = ["CreateIndex", "JobModifyIndex", "ModifyIndex", "SubmitTime"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A throw-away server without clients, which has a `default_identity` for Vault and none for Consul.
    #[arg(long, default_value = DEFAULT_ADDRESS)]
    server: SocketAddr,
    /// Where to stand in for Consul. It has to be the server's `consul.address`.
    #[arg(long, default_value = "127.0.0.1:14650")]
    consul: SocketAddr,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let server = Server::new(args.server)?;
    stand_in_for_consul(&server, args.consul)?;
    let (mut lines, mut refused) = (String::new(), 0);
    for file in modules()? {
        let disk = MemoryDisk::default();
        disk.write("/project/flake.nix", FLAKE);
        disk.write("/project/job.nix", &fs::read_to_string(Path::new(TESTDATA).join(&file))?);
        let jobs = nix::limits::with_stack(|| Workspace::new(disk).render("/project", &Selection::default()));
        for (name, job) in jobs.map_err(|error| anyhow!("cannot render {file}: {error:?}"))? {
            match held(&server, job)? {
                Ok(held) => writeln!(lines, "{}", json!({ "file": file, "name": name, "held": held }))?,
                Err(refusal) => {
                    ensure!(file.starts_with("cases/"), "Nomad refuses {name} in {file}: {refusal}");
                    eprintln!("{file}: {refusal}");
                    refused += 1;
                }
            }
        }
    }
    println!("recorded {} jobs; the server refused {refused}", lines.lines().count());
    Ok(fs::write(format!("{TESTDATA}/registered/held.jsonl"), lines)?)
}

/// The server writes a gateway's settings to Consul when it takes the job, and they must reach no real one.
pub(crate) fn stand_in_for_consul(server: &Server, consul: SocketAddr) -> Result<()> {
    let agent = server.send(minreq::get(server.url("agent/self")))?.map_err(anyhow::Error::msg)?;
    ensure!(
        consul.ip().is_loopback() && agent["config"]["Consuls"][0]["Addr"] == consul.to_string(),
        "start the server with `consul {{ address = \"{consul}\" }}`, which has to be a loopback address"
    );
    let listener = TcpListener::bind(consul).with_context(|| format!("cannot listen on {consul}"))?;
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // An answer that comes before its request is dropped.
            _ = stream.read(&mut [0]);
            _ = stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 4\r\n\r\ntrue");
            _ = stream.shutdown(Shutdown::Write);
            _ = io::copy(&mut stream, &mut io::sink());
        }
    });
    Ok(())
}

/// Those that are written for this, and the valid cases of the current dialect.
fn modules() -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(format!("{TESTDATA}/registered"))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        files.extend(name.ends_with(".nix").then(|| format!("registered/{name}")));
    }
    for line in fs::read_to_string(format!("{TESTDATA}/cases/expected.jsonl"))?.lines() {
        let case: Value = serde_json::from_str(line)?;
        if case["kind"] == "valid" && case["dialect"] != "legacy" {
            files.push(format!("cases/{}", case["file"].as_str().context("a case has no file")?));
        }
    }
    files.sort();
    Ok(files)
}

/// The job as the server gives it back, or the reason for a refusal.
fn held(server: &Server, mut job: Value) -> Result<Result<Value, String>> {
    // Nothing is planned for a stopped job. Nomad 1.11 crashes if a job is purged while its plan is applied.
    job["Stop"] = true.into();
    let job = &job;
    if let Err(refusal) = server.register(job)? {
        return Ok(Err(refusal));
    }
    let held = server.send(minreq::get(server.job_url(job, "")));
    server.purge(job)?;
    let mut held = held?.map_err(|refusal| anyhow!("cannot read {} back: {refusal}", job["ID"]))?;
    held["Stop"] = false.into();
    compact(&mut held);
    Ok(Ok(held))
}

/// Leaves out the fields that hold Go's zero value, and those that are volatile.
fn compact(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(compact),
        Value::Object(fields) => {
            if let Some(Value::Object(scaling)) = fields.get_mut("Scaling") {
                scaling.remove("ID");
            }
            fields.retain(|name, field| {
                if !matches!(&**name, "Config" | "Env" | "Meta" | "Policy") {
                    compact(field);
                }
                let zeros = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
                !zeros.contains(field) && !VOLATILE.contains(&&**name)
            });
        }
        _ => {}
    }
}

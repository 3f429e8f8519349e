//! Asks Nomad's scheduler. It places jobs on records of nodes behind which nothing stands, so no task ever runs.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::change::Effects;
use crate::convert_rate::{Server, list_changes};

const NODES: u8 = 12;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// What the scheduler does to each group, whether or not the plan shows a difference.
    pub(super) effects: Effects,
    pub(super) shows_difference: bool,
    /// Where it does.
    #[serde(skip)]
    pub(super) paths: Vec<String>,
    /// Whether the server takes the job for a new version.
    pub(super) is_new_version: bool,
    /// Whether the nodes can hold the new job.
    pub(super) fits: bool,
}

pub(super) struct Scheduler(pub(super) Server);

impl Scheduler {
    pub(super) fn add_nodes(&self, rpc: SocketAddr) -> Result<()> {
        ensure!(rpc.ip().is_loopback(), "{rpc} is not a loopback address");
        let agent = self.get("agent/self")?;
        ensure!(agent["config"]["Ports"]["RPC"] == rpc.port(), "{rpc} is not the RPC address of that server");
        for number in 1..=NODES {
            // The first byte chooses Nomad's own protocol.
            let mut request = vec![1];
            pack(&json!({ "ServiceMethod": "Node.Register", "Seq": 1 }), &mut request);
            pack(&json!({ "Node": node(number), "Region": "global" }), &mut request);
            let mut stream = TcpStream::connect(rpc)?;
            stream.write_all(&request)?;
            stream.read_exact(&mut [0])?;
        }
        ensure!(
            self.get("nodes")?.as_array().map(Vec::len) == Some(NODES.into()),
            "the server refused the nodes"
        );
        Ok(())
    }

    /// `None` if the server refuses either job, or cannot place the first. They have to have an ID that is not in use.
    pub(super) fn plan(&self, before: &Value, after: &Value) -> Result<Option<Plan>> {
        let server = &self.0;
        if !self.dry_run(before)?.is_ok_and(|plan| plan["FailedTGAllocs"].is_null()) {
            return Ok(None);
        }
        let Ok(registered) = server.register(before)? else { return Ok(None) };
        self.wait_for(&registered)?;
        let mut answer = None;
        if let Ok(plan) = self.dry_run(after)?
            && let Ok(updated) =
                server.send(minreq::put(server.url("jobs")).with_body(json!({ "Job": after }).to_string()))?
        {
            self.wait_for(&updated)?;
            let held = server.send(minreq::get(server.job_url(after, "")))?.map_err(anyhow::Error::msg)?;
            let mut paths = Vec::new();
            list_changes(&plan["Diff"], "", &mut paths);
            answer = Some(Plan {
                effects: effects(&plan),
                shows_difference: names_a_difference(&plan["Diff"]),
                paths,
                is_new_version: held["Version"] != 0,
                fits: plan["FailedTGAllocs"].is_null(),
            });
        }
        // Stopping frees the nodes. Nomad 1.11 can crash on a purge.
        let stopped = server.send(minreq::delete(server.job_url(before, "")))?.map_err(anyhow::Error::msg)?;
        self.wait_for(&stopped).map(|()| answer)
    }

    pub(super) fn accepts(&self, job: &Value) -> Result<bool> {
        Ok(self.dry_run(job)?.is_ok())
    }

    fn dry_run(&self, job: &Value) -> Result<Result<Value, String>> {
        let body = json!({ "Job": job, "Diff": true }).to_string();
        self.0.send(minreq::put(self.0.job_url(job, "/plan")).with_body(body))
    }

    fn wait_for(&self, reply: &Value) -> Result<()> {
        let Some(id) = reply["EvalID"].as_str().filter(|id| !id.is_empty()) else { return Ok(()) };
        for _ in 0..3000 {
            if self.get(&format!("evaluation/{id}"))?["Status"] != "pending" {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(10));
        }
        Err(anyhow!("the scheduler does not get to evaluation {id}"))
    }

    fn get(&self, path: &str) -> Result<Value> {
        self.0.send(minreq::get(self.0.url(path)))?.map_err(anyhow::Error::msg)
    }
}

/// A plan also calls a block edited in which it finds nothing, as it does every `scaling`.
fn names_a_difference(diff: &Value) -> bool {
    let parts = |kind| diff[kind].as_array().into_iter().flatten();
    matches!(diff["Type"].as_str(), Some("Added" | "Deleted"))
        || parts("Fields").any(|field| field["Type"] != "None")
        || ["Objects", "TaskGroups", "Tasks"].into_iter().flat_map(parts).any(names_a_difference)
}

fn effects(plan: &Value) -> Effects {
    let effect = |group: &Value| {
        let name = group["Name"].as_str()?;
        let updates = &plan["Annotations"]["DesiredTGUpdates"][name];
        let effect = match group["Type"].as_str()? {
            "Added" => "added",
            "Deleted" => "removed",
            _ if ["DestructiveUpdate", "Canary"].iter().any(|it| updates[it].as_u64() > Some(0)) => {
                "destructive"
            }
            _ => "in-place",
        };
        Some((name.to_owned(), effect.to_owned()))
    };
    plan["Diff"]["TaskGroups"].as_array().into_iter().flatten().filter_map(effect).collect()
}

fn node(number: u8) -> Value {
    let (address, id) = (format!("192.0.2.{number}"), format!("00000000-0000-4000-8000-{number:012}"));
    let mut attributes = json!({
        "kernel.name": "linux", "cpu.arch": "amd64", "os.signals": "SIGHUP,SIGINT,SIGTERM",
        "nomad.version": "1.11.3", "nomad.service_discovery": "true", "nomad.bridge.hairpin_mode": "false",
        "consul.version": "1.21.0", "consul.grpc": "8502", "consul.partition": "default", "vault.version": "1.19.0",
        "plugins.secrets.nomad.version": "1.0.0", "plugins.secrets.vault.version": "1.0.0",
    });
    for plugin in ["bridge", "consul-cni", "firewall", "host-local", "loopback", "portmap"] {
        attributes[format!("plugins.cni.version.{plugin}")] = "v1.6.0".into();
    }
    let healthy = json!({ "Detected": true, "Healthy": true });
    let volume = |name: &str| json!({ "Name": name, "Path": format!("/srv/{name}") });
    let devices = Vec::from_iter((0..16).map(|id| json!({ "ID": id.to_string(), "Healthy": true })));
    json!({
        "ID": id, "SecretID": id, "Name": format!("node{number}"), "Datacenter": "dc1", "Status": "ready",
        "Attributes": attributes,
        "Drivers": { "docker": healthy, "podman": healthy },
        "HostVolumes": { "data": volume("data"), "cache": volume("cache") },
        "NodeResources": {
            "Cpu": { "CpuShares": 64_000, "TotalCpuCores": 16, "ReservableCpuCores": Vec::from_iter(0..16) },
            "Memory": { "MemoryMB": 65_536 },
            "Disk": { "DiskMB": 1_000_000 },
            "Devices": [{ "Vendor": "acme", "Type": "gpu", "Name": "one", "Instances": devices }],
            "MinDynamicPort": 20_000, "MaxDynamicPort": 32_000,
            "Networks": [
                { "Mode": "host", "Device": "eth0", "IP": address, "CIDR": format!("{address}/32"), "MBits": 1000 },
                { "Mode": "bridge" },
            ],
            "NodeNetworks": [
                { "Mode": "host", "Device": "eth0", "Addresses": [{ "Alias": "default", "Address": address, "Family": "ipv4" }] },
                { "Mode": "bridge" },
            ],
        },
    })
}

/// MessagePack, in its widest forms.
fn pack(value: &Value, bytes: &mut Vec<u8>) {
    let mut head =
        |tag: u8, length: usize| bytes.extend([tag].into_iter().chain((length as u32).to_be_bytes()));
    match value {
        Value::Null => bytes.push(0xc0),
        Value::Bool(flag) => bytes.push(0xc2 + u8::from(*flag)),
        Value::Number(number) => {
            bytes.extend([0xd3].into_iter().chain(number.as_i64().unwrap_or(0).to_be_bytes()))
        }
        Value::String(text) => {
            head(0xdb, text.len());
            bytes.extend(text.bytes());
        }
        Value::Array(items) => {
            head(0xdd, items.len());
            items.iter().for_each(|item| pack(item, bytes));
        }
        Value::Object(entries) => {
            head(0xdf, entries.len());
            for (name, entry) in entries {
                pack(&name.as_str().into(), bytes);
                pack(entry, bytes);
            }
        }
    }
}

//! Generates projects of 40-line jobs.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Every job is written out.
    Literal,
    /// Jobs are built by the functions of `kit.nix`, over the defaults that it gives each.
    Helpers,
}

pub(super) struct Workspace {
    folder: TempDir,
}

const FLAKE: &str = r#"{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./default.nix ]; };
  };
}
"#;

const ROOT_MODULE: &str = r#"{
  imports = map (name: ./jobs + "/${name}") (builtins.attrNames (builtins.readDir ./jobs));
}
"#;

const KIT: &str = r#"{ lib, time }:
with time;
{
  job = own: lib.mkMerge [
    {
      datacenters = lib.mkDefault [ "dc1" ];
      meta.owner = lib.mkDefault "platform";
      update = { maxParallel = lib.mkDefault 1; minHealthyTime = lib.mkDefault (20 * second); };
    }
    own
  ];
  service = { name, port, path ? "/" }: {
    inherit name port;
    provider = "nomad";
    checks = [ { type = "http"; inherit path; interval = 10 * second; timeout = 2 * second; } ];
  };
  task = { image, memory, env ? { }, templates ? [ ] }: {
    driver = "docker";
    config = { inherit image; ports = [ "http" ]; };
    env = lib.mapAttrs (_: toString) env;
    killTimeout = 20 * second;
    resources = { cpu = 200; inherit memory; };
    inherit templates;
  };
}
"#;

const LITERAL_JOB: &str = r#"  jobs.NAME = {
    datacenters = [ "dc1" ];
    meta.owner = "platform";
    update = { maxParallel = 1; minHealthyTime = 20 * second; };
    group.app = {
      count = 2;
      networks = [ { port.http.to = 8080; } ];
      services = [
        {
          name = "NAME";
          port = "http";
          provider = "nomad";
          checks = [
            { type = "http"; path = "/ready"; interval = 10 * second; timeout = 2 * second; }
          ];
        }
      ];
      task.server = {
        driver = "docker";
        config = {
          image = "example/NAME:1.0";
          ports = [ "http" ];
        };
        env = {
          PORT = "\${NOMAD_PORT_http}";
          WORKERS = "4";
        };
        killTimeout = 20 * second;
        resources = { cpu = 200; memory = 256; };
        templates = [
          {
            destination = "local/app.conf";
            data = ''
              listen = {{ env "NOMAD_PORT_http" }}
            '';
          }
        ];
      };
    };
  };
"#;

const HELPER_JOB: &str = r#"  jobs.NAME = kit.job {
    datacenters = [ "north" "south" ];
    meta.owner = "team-NAME";
    update.autoRevert = true;
    group.app = {
      count = 2;
      networks = [
        {
          port.http.to = 8080;
        }
      ];
      restart = {
        attempts = 3;
        delay = 20 * second;
      };
      services = [
        (kit.service {
          name = "NAME";
          port = "http";
          path = "/ready";
        })
      ];
      task.server = kit.task {
        image = "example/NAME:1.0";
        memory = 256;
        env = {
          PORT = "\${NOMAD_PORT_http}";
          WORKERS = 4;
        };
        templates = [
          {
            destination = "local/app.conf";
            data = ''
              listen = {{ env "NOMAD_PORT_http" }}
            '';
          }
        ];
      };
    };
  };
"#;

impl Workspace {
    pub(super) fn generate(style: Style, files: usize, jobs_per_file: usize) -> Result<Workspace> {
        let workspace = Workspace { folder: tempfile::Builder::new().prefix("bench").tempdir()? };
        fs::create_dir(workspace.path("jobs"))?;
        fs::write(workspace.path("flake.nix"), FLAKE)?;
        fs::write(workspace.path("default.nix"), ROOT_MODULE)?;
        fs::write(workspace.path("kit.nix"), KIT)?;
        let (kit, job) = match style {
            Style::Literal => ("", LITERAL_JOB),
            Style::Helpers => {
                (" kit = import ../kit.nix { inherit lib; inherit (nix-nomad) time; };", HELPER_JOB)
            }
        };
        let arguments = if style == Style::Helpers { "lib, nix-nomad" } else { "nix-nomad" };
        for file in 0..files {
            let jobs: String =
                (0..jobs_per_file).map(|index| job.replace("NAME", &format!("app-{file}-{index}"))).collect();
            let text = format!(
                "{{ {arguments}, ... }}:\nlet inherit (nix-nomad.time) second;{kit} in {{\n{jobs}}}\n"
            );
            fs::write(workspace.job_file(file), text)?;
        }
        Ok(workspace)
    }

    /// Fails if `file` has no `old`, since another project would then be measured.
    pub(super) fn replace(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let text = fs::read_to_string(self.path(file))?;
        ensure!(text.contains(old), "{file} has no `{old}`");
        Ok(fs::write(self.path(file), text.replace(old, new))?)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn job_file(&self, index: usize) -> PathBuf {
        self.path(&format!("jobs/{index}.nix"))
    }
}

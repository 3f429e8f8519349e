//! Hover on options, driver keys and labels.

use expect_test::expect;

use crate::{
    completion::{everywhere, task},
    fixture::{FLAKE, Fixture},
};

/// The text that the hover is on, and then its Markdown.
fn hover(project: &str) -> String {
    Fixture::with(project, |fixture| {
        let (path, offset) = fixture.cursor.clone().unwrap();
        let hover = fixture.workspace.hover(&path, offset);
        hover.map(|hover| format!("{} => {}", &fixture.files[0].1[hover.range], hover.markdown))
    })
    .unwrap_or_default()
}

#[test]
fn pages() {
    expect![[r#"
        port => `port`: string

        **Value:** `"http"`, set here

        The port to register, as a label from the group's `networks` or, with the `alloc` and `driver` address modes or a sidecar proxy, a number in a string. On a group service, a wrong label passes validation and fails on the client.

        - HCL: `port`, JSON: `PortLabel`

        [Nomad's documentation](https://developer.hashicorp.com/nomad/docs/job-specification/service#port)"#]].assert_eq(&hover(&task("services = [ { po$0rt = \"http\"; } ];")));
    expect![[r#"
        mode => `mode`: string

        **Value:** `"fail"`, set here

        What follows once `attempts` are used up. `fail` fails the allocation so that `reschedule` can replace it; `delay` waits out the `interval` and tries again, so the task never leaves its node.

        - Default: `"fail"`
        - Values: `"fail"`, `"delay"`
        - HCL: `mode`, JSON: `Mode`

        [Nomad's documentation](https://developer.hashicorp.com/nomad/docs/job-specification/restart#mode)"#]].assert_eq(&hover(&task("restart.mo$0de = \"fail\";")));
    expect![[r#"
        killTimeout => `killTimeout`: duration

        **Value:** `1ns`, set here

        How long the task may take to exit after it gets `killSignal`, before Nomad kills it outright. The client caps this at its `max_kill_timeout`, 30 seconds unless the operator raised it.

        - Unit: nanoseconds; write `30 * nix-nomad.time.second`
        - Default: 5s
        - HCL: `kill_timeout`, JSON: `KillTimeout`

        [Nomad's documentation](https://developer.hashicorp.com/nomad/docs/job-specification/task#kill_timeout)"#]].assert_eq(&hover(&task("killT$0imeout = 1;")));
    expect![[r#"
        image => `image`: string

        **Value:** `"x"`, set here

        Image to run, such as `"redis:7"` or `"ghcr.io/acme/web@sha256:…"`; the only required key. With no tag or `latest` it is pulled at every start, otherwise only when the client lacks it.

        - Required
        - A setting of the `docker` driver, spelt the same in HCL and JSON

        [Nomad's documentation](https://developer.hashicorp.com/nomad/docs/job-declare/task-driver/docker#image)"#]].assert_eq(&hover(&task("driver = \"docker\"; config.ima$0ge = \"x\";")));
    expect![[r#"
        jobs => `jobs`: set of jobs

        The Nomad jobs of this configuration, each under its name. nix-nomad makes one JSON file of each.

        - HCL: `job`, JSON: `Job`

        [Nomad's documentation](https://developer.hashicorp.com/nomad/docs/job-specification/job)"#]]
    .assert_eq(&hover(&task("").replace("jobs.web", "jo$0bs.web")));
    expect![[r#"
        web => `web`: the name of this job

        It is the block's label in HCL, and the default of `id` and `name`.

        [Nomad's documentation](https://developer.hashicorp.com/nomad/docs/job-specification/job)"#]]
    .assert_eq(&hover(&task("").replace("jobs.web", "jobs.w$0eb")));
}

#[test]
fn every_way_to_write_a_key() {
    let rows = [
        (task("reso$0urces.cpu = 1;"), "resources => `resources`"),
        (task("resources.cpu$0 = 1;"), "cpu => `cpu`"),
        (task("resources.cpu = 1; $0resources.memory = 1;"), "resources => `resources`"),
        (task("resources = { cpu = 1; }; resources = { mem$0ory = 1; };"), "memory => `memory`"),
        (task("\"us$0er\" = \"x\";"), "\"user\" => `user`"),
        (task("inherit ({ user = \"x\"; }) us$0er;"), "user => `user`"),
        (task("resources = let cpu = 1; in { inherit c$0pu; };"), "cpu => `cpu`"),
        (task("resources = lib.mkIf false { c$0pu = 1; };"), "cpu => `cpu`"),
        (task("driver = \"docker\"; config.mount = [ { tar$0get = \"/\"; } ];"), "target => `mount.target`"),
        (task("").replace("group.app", "gro$0up.app"), "group => `group`"),
        (task("").replace("group.app", "group.a$0pp"), "app => `app`: the name of this group"),
        (task("").replace("task.server", "task.ser$0ver"), "server => `server`: the name of this task"),
        (task("lead\n      us$0er = \"x\";"), "user => `user`"),
        (task("us$0er = \"x\";\n      resources = {"), "user => `user`"),
        (task("env.us$0er = \"x\";"), "user => `user`\n\n**Value:** `\"x\"`, set here"),
        (task("user = \"us$0er\";"), ""),
        (task("nothi$0ng = 1;"), ""),
    ];
    let answers =
        rows.iter().flat_map(|(module, start)| everywhere(module).map(|text| (hover(&text), start)));
    let is_right =
        |found: &str, start: &str| found.starts_with(start) && found.is_empty() == start.is_empty();
    let wrong: Vec<_> = answers.filter(|(found, start)| !is_right(found, start)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_buffer_that_was_broken_by_typing() {
    let text = task("user = \"x\";");
    let broken = text.replace("jobs.a.group", "))) jobs.a.group");
    let hover = Fixture::with(&text, |fixture| {
        let path = fixture.files[0].0.clone();
        fixture.workspace.set_buffer(&path, text.clone(), None);
        fixture.workspace.set_buffer(&path, broken.clone(), None);
        fixture.workspace.hover(&path, broken.find("user").unwrap())
    });
    assert_eq!(&broken[hover.unwrap().range], "user");
}

#[test]
fn the_text_of_a_users_option_stays_text() {
    let module = r#"{ lib, ... }: {
  options.tier = lib.mkOption {
    type = lib.types.str;
    default = "a`b";
    description = "See ![x](y) <b>and</b> `code`.";
  };
  config.ti$0er = "gold";
}"#;
    expect![[r#"
        tier => `tier`: `string`

        See \!\[x\](y) \<b\>and\</b\> `code`.

        - Default: `` "a`b" ``"#]]
    .assert_eq(&hover(&(module.to_owned() + FLAKE)));
}

/// The paragraphs of a hover that are about values.
fn value(project: &str) -> String {
    let page = hover(project);
    let mut paragraphs = page.split("\n\n").skip_while(|paragraph| !paragraph.starts_with("**Value"));
    paragraphs.next().map_or(String::new(), |first| match first.ends_with(":**") {
        true => format!("{first}\n{}", paragraphs.next().unwrap()),
        false => first.to_owned(),
    })
}

#[test]
fn merged_values() {
    let rows = [
        "kill$0Timeout = 90000000000;",
        "us$0er = lib.mkDefault \"a`b\";",
        "us$0er = lib.mkOverride 7 \"a\";",
        "us$0er = hidden.user;",
        "e$0nv = { A = \"1\"; \"b c\" = \"2\"; };",
        "config.ar$0gs = builtins.genList toString 20;",
        "resources = if true then { } else { c$0pu = 1; };",
        "reso$0urces.cpu = 1;",
    ];
    let values = rows.map(|body| value(&(task(body).replace("lib,", "lib, hidden,") + FLAKE)));
    expect![[r#"
        **Value:** `1m30s`, set here
        **Value:** `` "a`b" ``, set here with `mkDefault`
        **Value:** `"a"`, set here with priority 7
        **Value:** unknown, as it depends on the flake input `unseen`
        **Value:** `{ A = "1"; "b c" = "2"; }`, set here
        **Value:** `[ "0" "1" "2" "3" "4" "5" … ]`, set here

    "#]]
    .assert_eq(&values.join("\n"));
}

#[test]
fn values_by_configuration() {
    let project = r#"{ lib, ... }: {
  options.tier = lib.mkOption { type = lib.types.str; };
  config = { tier = lib.mkDefault "tin"; jobs.web = { datacenters = [ "a" ]; type = "batch"; group.app.count = 1; }; };
}
//- prod.nix
{ lib, ... }: { tier = "gold"; jobs.web = { datacenters = [ "b" ]; group.app.count = lib.mkForce 5; }; }
//- flake.nix
{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { nix-nomad, ... }: {
    nomadConfigurations = builtins.mapAttrs (_: modules: nix-nomad.lib.nomadConfiguration { inherit modules; }) {
      dev = [ ./job.nix ]; test = [ ./job.nix ]; prod = [ ./job.nix ./prod.nix ];
    };
  };
}"#;
    let keys = ["count", "type = \"", "datacenters", "tier = lib.mkDefault"];
    let values = keys.map(|key| value(&project.replacen(key, &format!("$0{key}"), 1)));
    expect![[r#"
        **Values:**
        - `1`, set here (configurations `dev` and `test`)
        - `5`, set at `prod.nix:1` with `mkForce` (configuration `prod`)
        **Value:** `"batch"`, set here
        **Values:**
        - `[ "a" ]`, set here (configurations `dev` and `test`)
        - `[ "a" "b" ]`, set here and at `prod.nix:1` (configuration `prod`)
        **Values:**
        - `"tin"`, set here with `mkDefault` (configurations `dev` and `test`)
        - `"gold"`, set at `prod.nix:1` (configuration `prod`)"#]]
    .assert_eq(&values.join("\n"));
}

#[test]
fn values_in_a_helper_of_many_jobs_are_summed_up() {
    let project = |count: &str| {
        format!(
            "{{ lib, ... }}: let make = n: lib.nameValuePair \"j${{toString n}}\" {{ group.g.cou$0nt = {count}; }}; in
            {{ jobs = builtins.listToAttrs (builtins.genList make 300); }}{FLAKE}"
        )
    };
    expect![[r#"
        **Value in its first 100 uses:** `1`, set here
        **Values in its first 100 uses:**
        - `0`, set here (jobs `j0` and `j1`)
        - `1`, set here (jobs `j10`, `j11`, `j12` and 6 more)
        - `10`, set here (jobs `j100`, `j101`, `j102` and 7 more)
        - `11`, set here (jobs `j110`, `j111`, `j112` and 7 more)
        - `12`, set here (jobs `j120`, `j121`, `j122` and 7 more)
        - `13`, set here (jobs `j130`, `j131`, `j132` and 7 more)
        - and 5 more"#]]
    .assert_eq(&["1", "n / 10"].map(|count| value(&project(count))).join("\n"));
}

#[test]
fn cron_expressions_in_words() {
    let job = |body: &str| hover(&format!("{{ jobs.a = {{ {body} }}; }}{FLAKE}"));
    let expressions = [
        "@daily",
        "* * * * *",
        "*/15 9-17 * * mon-fri",
        "30 */2 * * *",
        "0,30 6,18 1,15,L * *",
        "5 4 13 jan-mar fri#2,5L",
        "15 30 2 * * * 2030",
        "*/10 * * * * * *",
        "0 22-2 */2 * *",
        "0 24 * * *",
    ];
    let mut pages = expressions.map(|text| job(&format!("periodic.crons = [ \"$0{text}\" ];"))).to_vec();
    pages.push(job("periodic = { cron = \"0 3$0 * * 0\"; timeZone = \"Europe/Berlin\"; };"));
    expect![[r#"
        @daily => Runs at 00:00, every day (UTC).
        * * * * * => Runs every minute, every day (UTC).
        */15 9-17 * * mon-fri => Runs every 15th minute of every hour from 9 to 17, on Monday to Friday (UTC).
        30 */2 * * * => Runs at minute 30 of every 2nd hour, every day (UTC).
        0,30 6,18 1,15,L * * => Runs at 06:00, 06:30, 18:00 and 18:30, on the 1st, the 15th and the last day of the month (UTC).
        5 4 13 jan-mar fri#2,5L => Runs at 04:05, on the 13th of the month and also on the 2nd Friday of the month and the last Friday of the month, in January to March (UTC).
        15 30 2 * * * 2030 => Runs at 02:30:15, every day, in 2030 (UTC).
        */10 * * * * * * => Runs every 10th second, every day (UTC).
        0 22-2 */2 * * => Runs at minute 0 of no hour (a range cannot wrap around), on every 2nd day from the 1st to the 31st of the month (UTC).

        0 3 * * 0 => Runs at 03:00, on Sunday (`Europe/Berlin`)."#]].assert_eq(&pages.join("\n"));
    assert_eq!(job("meta.cron = \"@da$0ily\";"), "");
}

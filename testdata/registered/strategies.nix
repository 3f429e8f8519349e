# What each type of job gets by default, and what groups and tasks inherit.
{ lib, ... }:
let
  second = 1000000000;
  task.main = { driver = "docker"; config.image = "app"; };
  plain = type: { inherit type; group.app = { inherit task; }; };
in
{
  jobs = lib.genAttrs [ "service" "batch" "system" "sysbatch" ] plain // {
    layered = {
      update = { maxParallel = 3; autoRevert = true; stagger = 10 * second; };
      migrate.maxParallel = 2;
      reschedule.delay = 20 * second;
      meta.owner = "job";
      group.inherits = { inherit task; count = 4; };
      group.overrides = {
        count = 4;
        update = { canary = 1; autoRevert = false; };
        migrate.healthCheck = "task_states";
        reschedule.maxDelay = 600 * second;
        restart = { attempts = 1; mode = "delay"; };
        meta.owner = "group";
        task = task // { own = task.main // { restart.delay = 5 * second; }; };
      };
    };
    all-at-once = { update.maxParallel = 0; group.app = { inherit task; }; };
    partial-batch = { type = "batch"; reschedule.attempts = 3; group.app = { inherit task; restart.attempts = 1; }; };
    rolling-system = { type = "system"; update.maxParallel = 2; group.app = { inherit task; }; };
    zeros = {
      priority = 0;
      datacenters = [ ];
      namespace = "";
      nodePool = "";
      group.app = { count = 0; task.main = task.main // { killTimeout = 0; user = ""; }; };
    };
    scaled = {
      group.by-min = { inherit task; scaling = { min = 2; max = 5; }; };
      group.by-count = { inherit task; count = 3; scaling.max = 5; };
      group.by-neither = { inherit task; scaling.max = 5; };
    };
    periodic = plain "batch" // { periodic.crons = [ "0 3 1 1 *" ]; };
    parameterized = plain "batch" // { parameterized.metaOptional = [ "day" ]; };
    placed = {
      affinities = [ { attribute = "\${node.class}"; operator = "="; value = "big"; } ];
      spreads = [ { attribute = "\${node.datacenter}"; target.dc1.percent = 60; } ];
      group.renamed = { inherit task; name = "app"; disconnect.lostAfter = 60 * second; ephemeralDisk.sticky = true; };
    };
  };
}

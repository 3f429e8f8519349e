# The defaults of a task's blocks, and the constraints and identities that they imply.
let
  main = { driver = "docker"; config.image = "app"; };
  with' = options: { group.app.task.main = main // options; };
in
{
  jobs = {
    cores = with' { resources = { cores = 2; device."nvidia/gpu" = { }; }; logs.maxFiles = 3; };
    templates = with' {
      killSignal = "SIGQUIT";
      templates = [
        { destination = "local/a"; data = "a"; uid = 0; }
        { destination = "local/b"; data = "b"; changeMode = "signal"; }
        { destination = "local/c"; data = "c"; changeMode = "signal"; changeSignal = "sigusr1"; }
        { destination = "local/d"; data = "d"; changeMode = "script"; changeScript = { command = "/bin/reload"; failOnError = true; }; }
      ];
    };
    artifacts = with' {
      artifacts = [ { source = "https://example.com/a.tgz"; } { source = "https://example.com/b/c.conf"; mode = "file"; } ];
    };
    plugin = with' { csiPlugin = { id = "disk"; type = "node"; }; };
    identities = with' {
      identities = [ { env = true; } { name = "other"; aud = [ "example.com" ]; ttl = 3600000000000; file = true; } ];
    };
    vault = {
      vault.role = "job";
      group.inherits.task.main = main;
      group.overrides = {
        vault = { changeMode = "signal"; changeSignal = "sigusr2"; };
        task = { inherit main; own = main // { vault.env = false; identities = [ { name = "vault_default"; aud = [ "own" ]; } ]; }; };
      };
    };
    secrets = {
      secret.shared = { provider = "nomad"; path = "nomad/jobs"; };
      group.app.task.main = main // { secret.own = { provider = "nomad"; path = "nomad/jobs/secrets"; }; };
    };
    volumes.group.app = {
      volume.data = { type = "host"; source = "data"; };
      task.main = main // { volumeMounts = [ { volume = "data"; destination = "/data"; } ]; };
    };
    partition.group.app = { consul.partition = "blue"; task = { inherit main; }; };
  };
}

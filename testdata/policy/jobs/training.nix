{
  jobs.training = {
    type = "batch";
    namespace = "dev-research-vision";
    nodePool = "gpu";
    meta.mode = "byonc";
    constraints = [ { attribute = "\${meta.namespace}"; operator = "="; value = "dev-research-vision"; } ];

    group.train.task.train = {
      driver = "docker";
      config.image = "example/vision:0.9";
      # nix-nomad-ls: ignore[policy/resource-caps] the team's own clients have room for the data set
      resources.memory = 32768;
    };
  };
}

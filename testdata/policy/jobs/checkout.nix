{
  jobs.checkout = {
    namespace = "prod-retail-checkout";
    nodePool = "pci";
    meta.mode = "shared";
    constraints = [ { attribute = "\${meta.namespace}"; operator = "="; value = "default"; } ];

    group.web.task.server = {
      driver = "docker";
      config.image = "example/checkout:3.2";
      resources = { cpu = 500; memory = 1024; };
    };
  };
}

{
  jobs.shop.group.web = {
    expose.storefront = {
      port = 8080;
      tier = "public";
      metrics.enable = true;
      labels.team = "shop";
      checks.Ready = {
        intervalSeconds = 15;
        http.path = "/ready";
      };
    };

    task.server = {
      driver = "docker";
      config = { image = "registry.example/shop:4.2"; ports = [ "storefront" ]; };
    };
  };
}

{
  jobs.web = {
    group.app = {
      services = [ { name = "shop"; taggedAddresses.wan = "shop.example.com"; } ]; # <- here
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}

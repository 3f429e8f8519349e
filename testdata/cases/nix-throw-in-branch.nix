let
  site = "sfo";
in
{
  jobs.web = {
    region = if site == "ams" then "eu" else throw "no region for ${site}"; # <- here
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}

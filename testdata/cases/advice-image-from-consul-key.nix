{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:\${TAG}"; # <- here
        templates = [
          {
            data = ''TAG={{ key "web/tag" }}'';
            destination = "local/tag.env";
            env = true;
          }
        ];
      };
    };
  };
}

{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          {
            data = ''{{ env "NOMAD_JOB_NAME" | b64enc }}''; # <- here
            destination = "local/name";
          }
        ];
      };
    };
  };
}

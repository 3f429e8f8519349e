{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
        vault = { };
        templates = [
          {
            destination = "local/app.conf";
            data = ''{{ with secret "pki/issue/web" "ttl=1h", "format=pem" }}{{ .Data.certificate }}{{ end }}''; # <- here
          }
        ];
      };
    };
  };
}

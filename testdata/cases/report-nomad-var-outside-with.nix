{
  jobs.mailer.group.app.task.mailer = {
    driver = "docker";
    config.image = "example/mailer:1";
    templates = [
      {
        destination = "local/relay.conf";
        data = ''{{ $v := nomadVar "nomad/jobs/mailer" }}relay = {{ $v.relay }}''; # <- here
      }
    ];
  };
}

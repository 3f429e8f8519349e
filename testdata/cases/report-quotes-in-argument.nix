{
  jobs.agent.group.app.task.agent = {
    driver = "docker";
    config = {
      image = "example/agent:1";
      args = [ "-bind='0.0.0.0'" ]; # <- here
    };
  };
}

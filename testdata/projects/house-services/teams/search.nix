{
  jobs.search.group.index = {
    expose.query = { port = 9200; checks.open = { }; };

    task.engine = {
      driver = "docker";
      config = { image = "registry.example/search:8.1"; ports = [ "query" ]; };
    };
  };
}

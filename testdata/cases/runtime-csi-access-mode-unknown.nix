{
  jobs.web = {
    group.app = {
      volume.data = {
        type = "csi";
        source = "data";
        accessMode = "read-write-once"; # <- here
        attachmentMode = "file-system";
      };
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}

{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "qemu";
        config.image_path = "local/disk.qcow2";
        resources.memory = 127; # <- here
      };
    };
  };
}

{ platform, webGroup, ... }:
{
  jobs.web.group.app = webGroup "http" // {
    task.server = platform.lib.task { image = "nginx:1.27"; memory = 256; } // {
      env.SOURCE = "${platform.sourceInfo}";
      templates = [ { destination = "local/web.conf"; data = builtins.readFile "${platform.sourceInfo}/nomad/web.tmpl"; } ];
    };
  };
}

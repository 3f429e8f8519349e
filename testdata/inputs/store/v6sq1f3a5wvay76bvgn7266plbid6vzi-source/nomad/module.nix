{
  _module.args.webGroup = port: {
    networks = [ { mode = "bridge"; port.http.to = 80; } ];
    services = [ { name = "web"; inherit port; provider = "nomad"; } ];
  };
}

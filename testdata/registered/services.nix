# The names of services and checks, and what Connect adds.
let
  second = 1000000000;
  task.main = { driver = "docker"; config.image = "app"; };
  check = { type = "http"; path = "/"; interval = 10 * second; timeout = 2 * second; };
  inMode = mode: service: { group.app = { inherit task; networks = [ { inherit mode; port.http.static = 8080; } ]; services = [ service ]; }; };
  meshed = connect: inMode "bridge" { name = "web"; port = "http"; inherit connect; };
  listeners = [ { port = 8080; services = [ { name = "web"; } ]; } ];
in
{
  jobs = {
    names.group.app = {
      networks = [ { port = { http = { }; admin.static = 9000; }; } ];
      services = [
        { port = "http"; checks = [ check ]; weights.passing = 5; }
        { name = "\${JOB}-\${TASK}"; port = "admin"; task = "main"; identity.aud = [ "consul.io" ]; checks = [ check ]; }
      ];
      task.main = task.main // {
        services = [
          { port = "http"; checks = [ check ]; }
          {
            name = "\${BASE}-admin";
            port = "admin";
            onUpdate = "ignore_warnings";
            checkRestart = { limit = 3; ignoreWarnings = true; };
            checks = [ check (check // { name = "slow"; checkRestart = { limit = 0; grace = 90 * second; }; }) ];
          }
        ];
      };
    };
    native-discovery = inMode "host" { provider = "nomad"; port = "http"; checks = [ check ]; };
    sidecar = meshed { sidecarService.proxy.upstreams = [ { destinationName = "db"; localBindPort = 5432; } ]; };
    sidecar-overridden = meshed {
      sidecarService = { };
      sidecarTask = { config.image = "envoy"; env.A = "1"; resources.memory = 64; killSignal = "SIGINT"; };
    };
    sidecar-other-driver = meshed {
      sidecarService.port = "proxy";
      sidecarTask = { name = "envoy"; driver = "exec"; config.command = "envoy"; };
    };
    sidecar-podman.group.app = (meshed { sidecarService = { }; }).group.app // { task.main = task.main // { driver = "podman"; }; };
    sidecar-by-variable = inMode "bridge" { name = "\${NOMAD_JOB_NAME}"; port = "http"; connect.sidecarService = { }; checks = [ check ]; };
    transparent = meshed { sidecarService.proxy.transparentProxy = { }; };
    exposed = inMode "bridge" { name = "web"; port = "http"; connect.sidecarService = { }; checks = [ (check // { expose = true; }) ]; };
    native = meshed { native = true; };
    ingress = meshed { gateway.ingress = { inherit listeners; tls = { enabled = true; tlsMinVersion = "TLSv1_2"; }; }; };
    ingress-on-host = inMode "host" { name = "in"; port = "http"; connect.gateway.ingress = { inherit listeners; }; };
    terminating = inMode "bridge" { name = "out"; connect.gateway.terminating.services = [ { name = "db"; } ]; };
    mesh = meshed { gateway.mesh = { }; };
  };
}

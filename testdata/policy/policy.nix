# Policies for a cluster that teams share. A team runs on the platform's clients (`shared`), or brings its own
# Nomad clients (`byonc`). Each client says whose it is in its `meta.namespace`.
{ lib, ... }:
let
  modes = [ "shared" "byonc" ];
  environments = [ "dev" "stg" "prod" ];
  nodePools = {
    prod-retail-checkout = [ "default" "pci" ];
    dev-research-vision = [ "default" "gpu" ];
  };
  caps = { cpu = 4000; cores = 4; memory = 8192; memoryMax = 16384; };

  # An option that the job does not set is null.
  orElse = default: value: if value == null then default else value;
  valuesOf = set: builtins.attrValues (orElse { } set);
  listed = lib.concatMapStringsSep ", " (name: "`${name}`");

  modeOf = job: job.meta.mode or null;
  namespaceOf = job: orElse "default" job.namespace;
in
{
  mode = {
    level = "hard-mandatory";
    check = job: [
      {
        assertion = builtins.elem (modeOf job) modes;
        message = "`meta.mode` must be one of ${listed modes}";
        at = modeOf job;
      }
    ];
  };

  client-namespace = {
    level = "hard-mandatory";
    check = job:
      let
        wanted = if modeOf job == "shared" then "default" else namespaceOf job;
        onNamespace = block: builtins.filter (it: it.attribute == "\${meta.namespace}") (orElse [ ] block.constraints);
        isWanted = it: builtins.elem it.operator [ "=" "==" "is" ] && it.value == wanted;
        # The job's constraints apply to all its groups.
        assertionFor = group:
          let constraints = onNamespace job ++ onNamespace group;
          in {
            assertion = builtins.any isWanted constraints;
            message = "a ${modeOf job} job needs the constraint that `\${meta.namespace}` is `${wanted}`";
            at = if constraints == [ ] then null else (builtins.head constraints).value;
          };
      in
      lib.optionals (builtins.elem (modeOf job) modes) (map assertionFor (valuesOf job.group));
  };

  namespace-name = {
    level = "hard-mandatory";
    check = job: [
      {
        assertion = builtins.match "(${lib.concatStringsSep "|" environments})-[a-z0-9]+-[a-z0-9]+" (namespaceOf job) != null;
        message = "`namespace` must be `{env}-{bu}-{project}`, where env is one of ${listed environments}";
        at = job.namespace;
      }
    ];
  };

  node-pool = {
    level = "hard-mandatory";
    check = job:
      let allowed = nodePools.${namespaceOf job} or [ "default" ];
      in [
        {
          assertion = builtins.elem (orElse "default" job.nodePool) allowed;
          message = "the node pools of `${namespaceOf job}` are ${listed allowed}";
          at = job.nodePool;
        }
      ];
  };

  resource-caps = {
    level = "soft-mandatory";
    check = job:
      let
        tasks = builtins.concatMap (group: valuesOf group.task) (valuesOf job.group);
        assertionFor = task: resource: cap:
          let asked = task.resources.${resource} or null;
          in {
            assertion = orElse 0 asked <= cap;
            message = "`${resource}` is ${toString asked}, but a task may have at most ${toString cap}";
            at = asked;
          };
      in
      builtins.concatMap (task: lib.mapAttrsToList (assertionFor task) caps) tasks;
  };
}

# Evaluates a list of modules with nix-nomad's types. Answers are traced one by one, so that those
# before an error that tryEval cannot catch are kept, and warnings fall between the right ones.
{ nixNomad, libPath, modules, question }:
let
  lib = import libPath;
  time = rec {
    nanosecond = 1; microsecond = 1000; millisecond = 1000000; second = 1000000000;
    minute = 60 * second; hour = 60 * minute; day = 24 * hour; week = 7 * day;
  };
  evaluate = modules: lib.evalModules { inherit modules; specialArgs.nix-nomad = { inherit time; }; };

  # Declaring the types takes longer than checking a job, so all modules share them.
  shared = evaluate [ (/. + nixNomad) ];
  declaration.options.jobs = lib.mkOption { inherit (shared.options.jobs) type default; };
  jobs = module: (evaluate [ declaration module ]).config.jobs;
  render = module: lib.mapAttrs (_: shared._module.transformers.Job.toJSON) (jobs module);

  orNull = value:
    let attempt = builtins.tryEval (builtins.deepSeq value value);
    in if attempt.success then attempt.value else null;
  ask = {
    options = module: orNull (jobs module);
    json = module: orNull (render module);
    failure = render;
  }.${question};
in
builtins.foldl' (done: module: builtins.trace "answer ${builtins.toJSON (ask module)}" done) true (import modules)

{ lib, ... }: { imports = [ ./base.nix ]; l = [ "right" ]; }

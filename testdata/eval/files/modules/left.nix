{ imports = [ ./base.nix ]; l = [ "left" ]; }

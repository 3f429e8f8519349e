{ inner = import ../function.nix { n = 2; }; }

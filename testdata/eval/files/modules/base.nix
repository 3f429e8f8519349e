{ l = [ "base" ]; }

{
  outputs = { self }: {
    nomadModules.default = ./module.nix;
    lib.task = { image, memory ? 128 }:
      assert memory >= 64;
      { driver = "docker"; config = { inherit image; }; resources = { inherit memory; }; meta.platform = self.shortRev; };
  };
}

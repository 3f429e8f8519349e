{ name, lib, ... }: { options.called = lib.mkOption { default = name; }; }

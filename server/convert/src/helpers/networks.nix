# IPv4 networks. Nix's integers are too small for IPv6.
rec {
  parseCidr = text: let
      parts = builtins.match "([0-9]+)\\.([0-9]+)\\.([0-9]+)\\.([0-9]+)/([0-9]+)" text;
      octets = map lib.toInt (lib.init parts);
      bits = lib.toInt (lib.last parts);
      size = wholePower 2 (32 - bits);
    in if parts == null || bits > 32 || lib.any (octet: octet > 255) octets then throw "${text} is not an IPv4 network"
    else { inherit bits size; start = lib.foldl' (sum: octet: sum * 256 + octet) 0 octets / size * size; };

  formatIpv4 = number: lib.concatMapStringsSep "." (unit: toString (lib.mod (number / unit) 256)) [ 16777216 65536 256 1 ];

  cidrhost = prefix: number: let
      inherit (parseCidr prefix) start size;
      offset = if number < 0 then size + number else number;
    in if offset < 0 || offset >= size then throw "${prefix} has no host ${toString number}" else formatIpv4 (start + offset);

  cidrnetmask = prefix: formatIpv4 (4294967296 - (parseCidr prefix).size);

  cidrsubnet = prefix: newBits: number: let
      inherit (parseCidr prefix) bits start size;
      count = wholePower 2 newBits;
    in if bits + newBits > 32 || number < 0 || number >= count then throw "${prefix} has no such subnet"
    else "${formatIpv4 (start + size / count * number)}/${toString (bits + newBits)}";

  cidrsubnets = prefix: lengths: let
      add = taken: newBits: let
          size = (parseCidr prefix).size / wholePower 2 newBits;
          number = (taken.size + size - 1) / size;
        in { size = (number + 1) * size; subnets = taken.subnets ++ [ (cidrsubnet prefix newBits number) ]; };
    in (lib.foldl' add { size = 0; subnets = [ ]; } lengths).subnets;
}

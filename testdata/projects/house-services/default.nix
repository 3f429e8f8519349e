{
  imports = [ ./house/services.nix ./teams/shop.nix ./teams/search.nix ];
}

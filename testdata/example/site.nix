# What all jobs share.
{
  datacenters = [ "fra1" "ams1" ];
  image = name: tag: "registry.example.com/shop/${name}:${tag}";
}

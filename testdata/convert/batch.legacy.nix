{ lib, ... }:

let
  onlyAscii =
    text:
    if builtins.match "[\t\n\r -~]*" text != null then
      text
    else
      throw "this function is translated only for ASCII text";

  jsonencode =
    value:
    builtins.replaceStrings [ "<" ">" "&" ] [ "\\u003c" "\\u003e" "\\u0026" ] (builtins.toJSON value);

  base64encode =
    text:
    let
      digits = lib.stringToCharacters "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
      bytes = map lib.strings.charToInt (lib.stringToCharacters text);
      group =
        start:
        let
          three = lib.sublist start 3 bytes;
          bits = lib.foldl' (sum: byte: sum * 256 + byte) 0 (
            lib.take 3 (
              three
              ++ [
                0
                0
              ]
            )
          );
          digit =
            index: unit: if index > lib.length three then "=" else lib.elemAt digits (lib.mod (bits / unit) 64);
        in
        lib.concatStrings (
          lib.imap0 digit [
            262144
            4096
            64
            1
          ]
        );
    in
    lib.concatStrings (lib.genList (index: group (index * 3)) ((lib.length bytes + 2) / 3));
in
{
  job.nightly = {
    name = "Nightly report";
    type = "batch";

    periodic = {
      cron = "0 3 * * *";
      prohibitOverlap = true;
    };

    group.report.task.report = {
      driver = "exec";

      config.command = "report";

      meta = {
        text = "${lib.toLower "AB"} ${lib.trim " c "} ${lib.head (builtins.split "[\r\n]+$" "d\n\n")} ${
          builtins.replaceStrings [ "-" ] [ "+" ] "a-b"
        } ${lib.substring 1 3 (onlyAscii "hello")}";
        ends = "${lib.removePrefix "a" "ab"} ${lib.removeSuffix "b" "ab"} ${baseNameOf "/a/b"} ${dirOf "/a/b"} ${toString (lib.stringLength (onlyAscii "abc"))}";
        hashes = "${builtins.hashString "md5" "a"} ${builtins.hashString "sha1" "a"} ${builtins.hashString "sha256" "a"} ${builtins.hashString "sha512" "a"} ${
          builtins.replaceStrings [ "%20" ] [ "+" ] (lib.escapeURL (onlyAscii "a b&c"))
        }";
        json = jsonencode {
          b = "<x>";
          a = [
            1
            true
          ];
        };
        lists = lib.concatStringsSep " " (
          lib.flatten [
            (builtins.sort builtins.lessThan [
              "b"
              "a"
            ])
            (lib.unique [
              "c"
              "c"
            ])
            (lib.subtractLists
              [ "" null ]
              [
                ""
                "d"
              ]
            )
            (lib.drop 1 (lib.take 2 (lib.splitString "," "e,f,g")))
          ]
        );
        sums = "${toString (builtins.floor 1.5)} ${toString (builtins.ceil 1.5)} ${
          toString ((n: lib.max n (-n)) (-2))
        } ${
          toString (
            lib.head (
              builtins.sort builtins.lessThan [
                3
                1
                2
              ]
            )
          )
        } ${toString (lib.length (lib.genList lib.id 3))} ${
          lib.concatStringsSep "" (
            map toString (
              (a: b: if a <= b then lib.range a (b - 1) else lib.reverseList (lib.range (b + 1) a)) 3 1
            )
          )
        } ${toString (10 - (2 - 1))}";
        picks = "${
          (list: n: lib.elemAt list (lib.mod n (lib.length list))) [
            "a"
            "b"
          ] 3
        } ${lib.boolToString (lib.elem "a" [ "a" ])} ${
          lib.head (
            lib.remove null [
              null
              "x"
            ]
          )
        } ${
          lib.elemAt (lib.head (
            lib.subtractLists
              [
                [ ]
                null
              ]
              [
                [ ]
                [ "y" ]
              ]
          )) 0
        }";
        maps = jsonencode [
          (lib.attrValues (
            lib.listToAttrs (lib.reverseList (lib.zipListsWith lib.nameValuePair [ "a" ] [ "b" ]))
          ))
          (lib.zipAttrs (
            map (word: { ${word} = 1; }) [
              "a"
              "a"
            ]
          ))
        ];
        base64 = "${base64encode (onlyAscii "a")} ${base64encode (onlyAscii "ab")} ${base64encode (onlyAscii "user:pass")}";
        lines = builtins.replaceStrings [ "\n" ] [ ("\n" + lib.strings.replicate 2 " ") ] "a\nb";
        escape = "${builtins.fromJSON "\"\\u001b\""}[1m \"q\" \\ \t";
      };

      templates = [
        {
          destination = "local/indented";
          data = ''
            ${""}  all lines
               ${""}
              are indented
          '';
        }
      ];

      secret.db = {
        provider = "nomad";
        path = "nomad/jobs/nightly";
      };
    };

    group.send = {
      # Nix sorts by name; numbers keep the order that the job has now.
      task."1-send" = {
        name = "send";
        driver = "exec";
        config.command = "mail";
        vault.role = "mail";

        secret.db = {
          provider = "nomad";
          path = "nomad/jobs/nightly";
        };
      };

      task.own = {
        driver = "exec";
        config.command = "true";
        vault.env = false;

        secret.db = {
          provider = "nomad";
          path = "nomad/jobs/nightly";
        };
      };
    };
  };
}

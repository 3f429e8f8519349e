// Builds the .vsix: npm run package -- [--server PROGRAM] [--target PLATFORM] [--out FILE]

import { createVSIX } from "@vscode/vsce";
import * as fs from "node:fs";
import * as path from "node:path";
import { parseArgs } from "node:util";

const { values } = parseArgs({
  options: {
    server: { type: "string" },
    target: { type: "string" },
    out: { type: "string", default: "nix-nomad-ls.vsix" },
  },
});

// A server left by an earlier run must not slip into this package.
fs.rmSync("server", { recursive: true, force: true });
if (values.server !== undefined) {
  const bundled = path.join("server", values.server.endsWith(".exe") ? "nix-nomad-ls.exe" : "nix-nomad-ls");
  fs.cpSync(values.server, bundled, { dereference: true });
  fs.chmodSync(bundled, 0o755);
}
fs.copyFileSync("../../LICENSE", "LICENSE");

void createVSIX({
  packagePath: values.out,
  dependencies: false,
  allowMissingRepository: true,
  ...(values.target !== undefined && { target: values.target }),
});

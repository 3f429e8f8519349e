// Where the server is looked for, and in which order.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import which from "which";

import { locateServer } from "../src/locate";

export const locateTests = {
  async "the setting wins over the bundled server, and that over PATH"() {
    const [extension, workspace] = [path.join(os.homedir(), "extension"), path.join(os.homedir(), "workspace")];
    const locate = (setting: string) => locateServer({ setting, extension, workspace });
    const onPath = { program: await which("nix-nomad-ls") };
    assert.deepEqual(await locate(""), onPath);

    const bundled = createProgram(path.join(extension, "server", "nix-nomad-ls"));
    assert.deepEqual(await locate(""), bundled);
    assert.deepEqual(await locate("nix-nomad-ls"), onPath);

    const own = createProgram(path.join(workspace, "my tools", "server"));
    for (const setting of [own.program, "my tools/server", "~/workspace/my tools/server"]) {
      assert.deepEqual(await locate(setting), own);
    }
    assert.match(JSON.stringify(await locate("./my tools")), /is not a program/);
    assert.match(JSON.stringify(await locate("no-such-server")), /is not on PATH/);
  },
};

function createProgram(program: string): { program: string } {
  fs.mkdirSync(path.dirname(program), { recursive: true });
  fs.writeFileSync(program, "", { mode: 0o755 });
  return { program };
}

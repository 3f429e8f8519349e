// Finds the server's program: by the setting, else inside the extension, else on PATH.

import * as os from "node:os";
import * as path from "node:path";
import which from "which";

const PROGRAM = "nix-nomad-ls";

export interface Places {
  setting: string;
  extension: string;
  workspace: string | undefined;
}

export type Located = { program: string } | { problem: string };

export async function locateServer({ setting, extension, workspace }: Places): Promise<Located> {
  if (setting !== "") {
    const program = await executable(expand(setting, workspace));
    const fault = isBare(setting) ? "is not on PATH" : "is not a program";
    return program ? { program } : { problem: `The ${PROGRAM} server path "${setting}" ${fault}.` };
  }
  const program = (await executable(path.join(extension, "server", PROGRAM))) ?? (await executable(PROGRAM));
  return program ? { program } : { problem: `${PROGRAM} is not on PATH. Install it, or set its path.` };
}

function executable(name: string): Promise<string | null> {
  return which(name, { nothrow: true });
}

function isBare(setting: string): boolean {
  return path.basename(setting) === setting;
}

/** A bare name is left to be looked up on PATH. */
function expand(setting: string, workspace: string | undefined): string {
  if (isBare(setting)) {
    return setting;
  }
  if (/^~[/\\]/.test(setting)) {
    return path.join(os.homedir(), setting.slice(1));
  }
  return path.resolve(workspace ?? os.homedir(), setting);
}

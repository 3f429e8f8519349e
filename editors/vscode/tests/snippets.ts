// Every snippet, with its placeholders left as they are, is one job without a finding.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

import snippets from "../snippets/nix.json";

export function snippetTests(): Record<string, () => void> {
  const tests = Object.values(snippets).map(({ prefix, body }) => {
    const test = () => {
      const file = path.join(fs.mkdtempSync(path.join(os.tmpdir(), "snippet-")), "job.nix");
      fs.writeFileSync(file, body.join("\n").replaceAll(/\$\{\d+:([^}]*)\}|\$0/g, "$1"));
      const { stdout } = spawnSync("nix-nomad-ls", ["--check", "--output-format=json", file]);
      const { findings, jobs } = JSON.parse(stdout.toString()) as Record<string, unknown>;
      assert.deepEqual(findings, []);
      assert.deepEqual(jobs, { checked: 1, incomplete: 0 });
    };
    return [`the snippet ${prefix} passes --check`, test] as const;
  });
  return Object.fromEntries(tests);
}

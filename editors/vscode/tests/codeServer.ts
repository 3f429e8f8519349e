// Runs code-server on loopback, with the packaged extension installed.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import which from "which";

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.wordBasedSuggestions": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "workbench.editor.useModal": "off",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export class CodeServer {
  private readonly folder = path.join(os.homedir(), "code-server");
  private readonly flags = [
    ...["--user-data-dir", this.folder, "--extensions-dir", path.join(this.folder, "extensions")],
    ...["--disable-telemetry", "--disable-update-check"],
  ];
  private readonly env = { ...process.env, EXTENSIONS_GALLERY: "{}" };
  private child: ChildProcess | undefined;

  /** Resolves to the address that it listens on. */
  async start(): Promise<string> {
    fs.mkdirSync(path.join(this.folder, "User"), { recursive: true });
    fs.writeFileSync(path.join(this.folder, "User", "settings.json"), JSON.stringify(SETTINGS));
    this.installExtension();

    const flags = [...this.flags, "--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy"];
    const child = spawn("code-server", flags, { env: this.env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    this.child = child;
    process.once("exit", () => {
      this.killGroup();
    });
    for await (const line of createInterface(child.stdout)) {
      const address = /listening on (http:\S+)/.exec(line)?.[1];
      if (address !== undefined) {
        setImmediate(() => child.stdout.resume());
        return address;
      }
    }
    throw new Error("code-server ended before it listened");
  }

  async stop(): Promise<void> {
    const exit = this.child?.exitCode === null ? once(this.child, "exit") : undefined;
    this.killGroup();
    await exit;
  }

  private installExtension(): void {
    const vsix = path.join(this.folder, "nix-nomad-ls.vsix");
    const server = which.sync("nix-nomad-ls");
    execFileSync("npm", ["run", "package", "--", "--server", server, "--out", vsix]);
    execFileSync("code-server", [...this.flags, "--install-extension", vsix], { env: this.env });
  }

  /** The group holds the extension host and the language server too. */
  private killGroup(): void {
    if (this.child?.pid !== undefined && this.child.exitCode === null) {
      process.kill(-this.child.pid, "SIGKILL");
    }
    this.child = undefined;
  }
}

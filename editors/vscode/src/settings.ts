// Reads the extension's settings.

import * as vscode from "vscode";

export const SECTION = "nix-nomad-ls";
export const SERVER_PATH = `${SECTION}.serverPath`;

/** In an untrusted workspace, VS Code leaves out the workspace's own value. */
export function serverPath(): string {
  return vscode.workspace.getConfiguration().get<string | null>(SERVER_PATH)?.trim() ?? "";
}

/** What the server takes, both at its start and on a change. */
export function serverSettings(): object {
  const section = vscode.workspace.getConfiguration(SECTION);
  return {
    [SECTION]: {
      syntaxErrors: section.get("syntaxErrors", true),
      inlayHints: section.get("inlayHints", true),
    },
  };
}

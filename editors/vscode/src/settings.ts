// Reads the extension's settings.

import * as vscode from "vscode";

export const SECTION = "nix-nomad-ls";
export const SERVER_PATH = `${SECTION}.serverPath`;

/** In an untrusted workspace, VS Code leaves out the workspace's own value. */
export function serverPath(): string {
  return vscode.workspace.getConfiguration().get<string | null>(SERVER_PATH)?.trim() ?? "";
}

/** Opens the page whose value counts. In a remote window, the user's page does not list this setting. */
export async function openServerPathSetting(): Promise<void> {
  const { workspaceValue } = vscode.workspace.getConfiguration().inspect(SERVER_PATH) ?? {};
  const ownPage = vscode.env.remoteName === undefined ? "openSettings" : "openRemoteSettings";
  const page = vscode.workspace.isTrusted && workspaceValue !== undefined ? "openWorkspaceSettings" : ownPage;
  await vscode.commands.executeCommand(`workbench.action.${page}`, { query: SERVER_PATH });
}

/** What the server takes, both at its start and on a change. */
export function serverSettings(): object {
  const section = vscode.workspace.getConfiguration(SECTION);
  return {
    [SECTION]: {
      syntaxErrors: section.get("syntaxErrors", true),
      inlayHints: section.get("inlayHints", true),
      codeLens: section.get("codeLens", true),
    },
  };
}

// The extension's entry point: ties the server's life to settings, trust and commands.

import * as vscode from "vscode";

import { JobJson } from "./jobJson";
import { configureNixUnlessProvided } from "./language";
import { Server } from "./server";
import { SERVER_PATH, SECTION } from "./settings";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("nix-nomad", { log: true });
  const current = (server = new Server(context.extensionPath, log));
  const json = new JobJson(current);

  context.subscriptions.push(
    log,
    configureNixUnlessProvided(),
    vscode.workspace.registerTextDocumentContentProvider(JobJson.scheme, json),
    vscode.commands.registerCommand("nix-nomad-ls.restart", () => current.restart()),
    vscode.commands.registerCommand("nix-nomad-ls.showJson", () => json.showJobAtCursor()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => current.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration(SERVER_PATH)) {
        await current.restart();
      } else if (change.affectsConfiguration(SECTION)) {
        await current.sendSettings();
      }
    }),
  );
  await current.restart();
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

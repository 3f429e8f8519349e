// Shows a job's rendered JSON in a read-only editor beside its source.

import * as vscode from "vscode";

import { showError } from "./notify";
import type { RenderedJob, Server } from "./server";

export class JobJson implements vscode.TextDocumentContentProvider {
  static readonly scheme = "nix-nomad-job";

  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Server) {}

  async showJobAtCursor(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.languageId !== "nix" || editor.document.uri.scheme !== "file") {
      void showError("Put the cursor in a job, in a Nix file that has been saved.");
      return;
    }
    try {
      const { document, selection } = editor;
      const job = await this.server.renderJob(document, selection.active);
      if (!job.configurations) {
        await this.show(job);
        return;
      }
      const chosen = await vscode.window.showQuickPick(job.configurations, { placeHolder: "Configuration" });
      if (chosen !== undefined) {
        await this.show(await this.server.renderJob(document, selection.active, chosen));
      }
    } catch (error) {
      void showError(error instanceof Error ? error.message : String(error));
    }
  }

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.texts.get(uri.path);
  }

  private async show({ name, json }: RenderedJob): Promise<void> {
    const uri = vscode.Uri.from({ scheme: JobJson.scheme, path: `/${name.replaceAll("/", "_")}.json` });
    this.texts.set(uri.path, json);
    this.changed.fire(uri);
    await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
  }
}

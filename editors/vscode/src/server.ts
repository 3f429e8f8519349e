// Starts, stops and talks to the language server.

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
} from "vscode-languageclient/node";

import { locateServer } from "./locate";
import { showError } from "./notify";
import { openServerPathSetting, SECTION, serverPath, serverSettings } from "./settings";

export interface RenderedJob {
  /** The configurations that have the job, if there are several. */
  configurations?: string[];
  name: string;
  json: string;
}

export class Server {
  private client: LanguageClient | undefined;
  /** Starts and stops take turns, so that quick changes of a setting never leave two servers. */
  private lastTurn = Promise.resolve();

  constructor(
    private readonly extensionPath: string,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  restart(): Promise<void> {
    void this.stop();
    return this.inTurn(() => this.start());
  }

  stop(): Promise<void> {
    return this.inTurn(async () => {
      const client = this.client;
      this.client = undefined;
      await client?.dispose();
    });
  }

  async sendSettings(): Promise<void> {
    const client = await this.running();
    await client?.sendNotification(DidChangeConfigurationNotification.type, { settings: serverSettings() });
  }

  async renderJob(
    document: vscode.TextDocument,
    position: vscode.Position,
    configuration?: string,
  ): Promise<RenderedJob> {
    const client = await this.running();
    if (!client) {
      throw new Error('The server is not running. Try "nix-nomad: Restart Server".');
    }
    const convert = client.code2ProtocolConverter;
    return (await client.sendRequest(ExecuteCommandRequest.type, {
      command: "nix-nomad-ls.renderJob",
      arguments: [{ uri: convert.asUri(document.uri), position: convert.asPosition(position), configuration }],
    })) as RenderedJob;
  }

  private async start(): Promise<void> {
    // A relative path in the user's own settings must not reach into a folder that they do not trust.
    const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0] : undefined;
    const located = await locateServer({
      setting: serverPath(),
      extension: this.extensionPath,
      workspace: folder?.uri.fsPath,
    });
    if ("problem" in located) {
      this.log.error(located.problem);
      void offerSetting(located.problem);
      return;
    }
    this.log.info(`Starting ${located.program}`);
    this.client = new LanguageClient(
      SECTION,
      "nix-nomad",
      { command: located.program },
      {
        documentSelector: [{ scheme: "file", language: "nix" }],
        initializationOptions: serverSettings,
        outputChannel: this.log,
      },
    );
    await this.client.start();
  }

  private async running(): Promise<LanguageClient | undefined> {
    await this.lastTurn;
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** A failure is only logged: the client has already told the user, and the next turn must still run. */
  private inTurn(step: () => Promise<void>): Promise<void> {
    this.lastTurn = this.lastTurn.then(step).catch((error: unknown) => {
      this.log.error(String(error));
    });
    return this.lastTurn;
  }
}

async function offerSetting(problem: string): Promise<void> {
  if (await showError(problem, "Open Setting")) {
    await openServerPathSetting();
  }
}

// Shows errors whose text may quote a user's files.

import * as vscode from "vscode";

/** Resolves to the button that was pressed. */
export function showError(message: string, ...buttons: string[]): Thenable<string | undefined> {
  // A notification turns `[label](target)` into a link, which can run a command.
  return vscode.window.showErrorMessage(message.replaceAll("](", "] ("), ...buttons);
}

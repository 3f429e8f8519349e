// Gives Nix files comments, brackets and indentation when no other extension does.
//
// This is not in package.json, where it could replace Nix IDE's.

import * as vscode from "vscode";

interface Manifest {
  contributes?: { languages?: { id?: string; configuration?: string }[] };
}

const BRACKETS: vscode.CharacterPair[] = [
  ["{", "}"],
  ["[", "]"],
  ["(", ")"],
];

export function configureNixUnlessProvided(): vscode.Disposable {
  if (vscode.extensions.all.some(configuresNix)) {
    return vscode.Disposable.from();
  }
  return vscode.languages.setLanguageConfiguration("nix", {
    comments: { lineComment: "#", blockComment: ["/*", "*/"] },
    brackets: BRACKETS,
    autoClosingPairs: [...BRACKETS.map(([open, close]) => ({ open, close })), { open: '"', close: '"' }],
  });
}

function configuresNix(extension: vscode.Extension<unknown>): boolean {
  const languages = (extension.packageJSON as Manifest).contributes?.languages ?? [];
  return languages.some(({ id, configuration }) => id === "nix" && configuration !== undefined);
}

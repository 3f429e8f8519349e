// What a user sees in VS Code. The tests share one window, and run in order.

import * as fs from "node:fs";
import * as path from "node:path";

import type { Workbench } from "./workbench";

const LINE = ".view-line";
const SUGGESTION = ".suggest-widget.visible .monaco-list-row";
const PROBLEM = ".markers-panel .monaco-list-row";
const NOTIFICATION = ".notification-list-item";

export function editorTests(code: Workbench): Record<string, () => Promise<void>> {
  const setWorkspaceSettings = (settings: object) => {
    fs.mkdirSync(path.join(code.project, ".vscode"), { recursive: true });
    fs.writeFileSync(path.join(code.project, ".vscode", "settings.json"), JSON.stringify(settings));
  };
  const unknownOption = () => code.find(PROBLEM, /kill_timeout.*killTimeout/);
  const missingServer = () => code.find(NOTIFICATION, '"./missing" is not a program');

  return {
    async "the bundled server reports a fault, though an untrusted workspace names another"() {
      await code.find(".statusbar-item", "Restricted Mode").waitFor();
      await code.open("web.nix");
      await code.command("View: Focus Problems");
      await unknownOption().waitFor();
    },

    async "trusting the workspace applies its server path, and a missing server is explained"() {
      await code.command("Workspaces: Manage Workspace Trust");
      await code.find(".workspace-trust-editor .monaco-button", /^Trust/).click();
      await missingServer().waitFor();
      await code.find(`${NOTIFICATION} .monaco-button`, "Open Setting").click();
      await code.find(".settings-editor .setting-item-label", "Server Path").waitFor();
      await code.command("View: Close All Editors");
    },

    async "clearing the path brings the server back"() {
      setWorkspaceSettings({});
      await code.open("web.nix");
      await unknownOption().waitFor();
    },

    async "hover documents an option"() {
      await code.goTo(5, 9);
      await code.until(code.find(".monaco-hover:not(.hidden)", /task driver/i), () =>
        code.press("Control+K", "Control+I"),
      );
    },

    async "a quick fix renames the option"() {
      await code.goTo(7, 9);
      const fix = code.find(".action-widget .monaco-list-row.focused", "killTimeout");
      await code.until(fix, () => code.press("Escape", "Control+."));
      await code.press("Enter");
      await code.find(LINE, /killTimeout\s=\s5000000000/).waitFor();
      await unknownOption().waitFor({ state: "detached" });
    },

    async "the job is shown as JSON after a restart"() {
      await code.command("nix-nomad: Restart Server");
      await code.command("nix-nomad: Show Job as JSON");
      await code.find(".tab", "web.json").waitFor();
      await code.find(LINE, /"KillTimeout":\s5000000000/).waitFor();
    },

    async "completion inserts an option"() {
      await code.goTo(8, 1);
      await code.page.keyboard.type("shutd");
      await code.until(code.find(`${SUGGESTION}.focused`, "shutdownDelay"), () => code.press("Escape", "Control+Space"));
      await code.press("Tab");
      await code.find(LINE, /shutdownDelay\s=\s.*;/).waitFor();
    },

    async "syntax errors follow their setting"() {
      await code.page.keyboard.insertText("=");
      const syntaxError = code.find(PROBLEM, "expected a value, found `=`");
      await syntaxError.waitFor();
      setWorkspaceSettings({ "nix-nomad-ls.syntaxErrors": false });
      await syntaxError.waitFor({ state: "detached" });
      setWorkspaceSettings({});
      await syntaxError.waitFor();
    },
  };
}

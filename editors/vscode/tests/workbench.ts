// Drives VS Code's window in headless Chromium, as a user would.

import * as os from "node:os";
import * as path from "node:path";
import { type Browser, chromium, errors, type Locator, type Page } from "playwright-core";
import which from "which";

import { CodeServer } from "./codeServer";

const PATIENCE_MS = 120_000;
const ATTEMPT_MS = 5_000;

const CHROMIUM_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--disable-quic",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-first-run",
];

export class Workbench {
  readonly project = path.join(os.homedir(), "project");
  page!: Page;
  private readonly server = new CodeServer();
  private browser: Browser | undefined;

  async start(): Promise<void> {
    const address = await this.server.start();
    const executablePath = await which(process.env.CHROMIUM ?? "chromium");
    this.browser = await chromium.launch({ executablePath, args: CHROMIUM_FLAGS, timeout: PATIENCE_MS });
    this.page = await this.browser.newPage({ viewport: { width: 1280, height: 800 } });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.page.goto(`${address}?folder=${encodeURIComponent(this.project)}`);
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    await this.server.stop();
  }

  find(selector: string, hasText: string | RegExp = ""): Locator {
    return this.page.locator(selector, { hasText }).first();
  }

  async open(file: string): Promise<void> {
    await this.until(this.find(".tab.active", file), () => this.find(".explorer-item", file).dblclick());
    await this.find(`.monaco-editor[data-uri$="/${file}"] .view-line`).waitFor();
  }

  async goTo(line: number, column: number): Promise<void> {
    await this.pick(`:${line}:${column}`, `line ${line}`);
  }

  async command(title: string): Promise<void> {
    await this.pick(`>${title}`, title);
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) {
      await this.page.keyboard.press(key);
    }
  }

  /** Repeats `action` until `result` shows, since a key pressed before the editor is ready for it is lost. */
  async until(result: Locator, action: () => Promise<void>): Promise<void> {
    const deadline = Date.now() + PATIENCE_MS;
    for (let timeout = ATTEMPT_MS; ; timeout *= 2) {
      await action();
      try {
        await result.waitFor({ timeout });
        return;
      } catch (error) {
        if (!(error instanceof errors.TimeoutError) || Date.now() > deadline) {
          throw error;
        }
      }
    }
  }

  visibleText(): Promise<string> {
    return this.find("body").innerText();
  }

  private async pick(query: string, row: string): Promise<void> {
    const input = this.find(".quick-input-box input");
    const match = this.find(".quick-input-list .monaco-list-row", row);
    await this.until(match, async () => {
      await this.until(input, () => this.press("Escape", "F1"));
      await input.fill(query);
    });
    await match.click();
  }
}

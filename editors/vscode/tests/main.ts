// Runs the extension's tests. Start it through editors/tests/run, which provides a scratch home and project.

import { editorTests } from "./editor";
import { locateTests } from "./locate";
import { snippetTests } from "./snippets";
import { Workbench } from "./workbench";

async function main(): Promise<void> {
  const workbench = new Workbench();
  let [passed, failed] = [0, 0];
  try {
    await workbench.start();
    const tests = { ...locateTests, ...snippetTests(), ...editorTests(workbench) };
    for (const [name, test] of Object.entries(tests)) {
      try {
        await test();
        passed += 1;
        console.log(`ok ${name}`);
      } catch (error) {
        failed += 1;
        console.log(`FAILED ${name}\n${String(error)}\n${await workbench.visibleText()}`);
      }
    }
  } finally {
    await workbench.stop();
  }
  console.log(`${passed} passed, ${failed} failed`);
  process.exitCode = failed === 0 ? 0 : 1;
}

void main();

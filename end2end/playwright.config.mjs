import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { defineConfig } from '@playwright/test';

function findChromium() {
  const names = process.env.CHROMIUM ? [process.env.CHROMIUM] : ['chromium', 'chromium-browser'];
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => resolve(folder, name))).find(existsSync);
  if (!found) throw new Error(`Cannot find ${names[0]}. Run scripts/install-tools, or set CHROMIUM to its path.`);
  return found;
}

const RUN_ONCE = ['manual.spec.mjs', 'demo.spec.mjs'];
const desktop = { width: 1280, height: 800 };

export default defineConfig({
  testDir: '.',
  testMatch: '**/*.spec.mjs',
  outputDir: 'results',
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
  // A journey waits for real plans and applies.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    screenshot: 'only-on-failure',
    // Filming every journey is slow, and the trace has the pages anyway.
    trace: { mode: 'retain-on-failure', screenshots: false },
    launchOptions: {
      executablePath: findChromium(),
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--no-proxy-server',
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
      ],
    },
  },
  projects: [
    { name: 'desktop', use: { viewport: desktop } },
    {
      name: 'phone',
      testIgnore: RUN_ONCE,
      use: { viewport: { width: 375, height: 740 }, colorScheme: 'dark', hasTouch: true, isMobile: true },
    },
    { name: 'no-js', testIgnore: RUN_ONCE, use: { viewport: desktop, javaScriptEnabled: false } },
  ],
});

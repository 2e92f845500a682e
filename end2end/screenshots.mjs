// Takes the pictures in docs/images from a new demo. See docs/testing.md.
import { mkdtempSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { chromium, expect } from '@playwright/test';
import config from './playwright.config.mjs';
import { startLockhouse } from './support/processes.mjs';

const images = fileURLToPath(new URL('../docs/images/', import.meta.url));
const folder = mkdtempSync('/tmp/lockhouse-demo.');
const demo = await startLockhouse(['demo', '--listen', '127.0.0.1:0', '--data-dir', folder]);
const browser = await chromium.launch(config.use.launchOptions);

async function open(account, options) {
  const page = await browser.newPage({ baseURL: demo.match[1], ...options });
  await page.goto('/');
  await page.getByRole('button', { name: `as ${account}` }).click();
  return page;
}

try {
  const page = await open('reviewer', { viewport: { width: 1280, height: 800 } });
  await expect(async () => {
    await page.reload();
    await expect(page.getByRole('listitem').filter({ hasText: 'Grow the ledger' })).toContainText('Review plan', { timeout: 500 });
  }).toPass();
  await page.screenshot({ path: `${images}inbox.png` });

  await page.getByRole('link', { name: 'Review plan' }).click();
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.screenshot({ path: `${images}plan.png` });

  await page.goto('/');
  await page.getByRole('link', { name: /^Review/ }).first().click();
  const request = page.url();
  await page.getByRole('button', { name: 'Approve' }).click();
  const phone = await open('developer', { viewport: { width: 375, height: 740 }, deviceScaleFactor: 2, isMobile: true });
  await phone.goto(request);
  await phone.screenshot({ path: `${images}access.png` });
} finally {
  await browser.close();
  await demo.stop();
  rmSync(folder, { recursive: true });
}

// What each journey gets: a site of its own, people signed in to it, and checks that hold on every page.
import AxeBuilder from '@axe-core/playwright';
import { test as base, expect } from '@playwright/test';
import { Site } from './site.mjs';

export { expect };

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const follow = (page, name) => page.getByRole('link', { name }).first().click();
export const fill = (page, label, text) => page.getByRole('textbox', { name: label }).first().fill(text);

export const test = base.extend({
  /** A journey overrides this to start more programs, and to add to the server's configuration. */
  configure: async ({}, use) => use(() => ''),

  site: async ({ configure }, use, info) => {
    const site = new Site();
    try {
      await site.start(configure);
      await use(site);
    } finally {
      if (info.status !== info.expectedStatus) await info.attach('server log', { body: site.server?.output() ?? '' });
      await site.stop();
    }
  },

  /** Opens a browser of their own for a person, and signs them in at the identity provider. */
  signIn: async ({ browser, site }, use) => {
    const [contexts, complaints] = [[], []];
    await use(async (name) => {
      contexts.push(await browser.newContext({ baseURL: site.url }));
      const page = await contexts.at(-1).newPage();
      page.on('pageerror', (error) => complaints.push(error.message));
      page.on('console', (message) => message.text().includes('Content Security Policy') && complaints.push(message.text()));
      await page.goto('/');
      await follow(page, 'Sign in with');
      await fill(page, 'Name', name);
      await press(page, 'Sign-in');
      await press(page, 'Continue');
      await expect(page.getByRole('navigation', { name: 'Main' })).toBeVisible();
      return page;
    });
    for (const context of contexts) await context.close();
    expect(complaints).toEqual([]);
  },

  /** Waits until the page says `text`. Without JavaScript, a person reloads it; with it, nobody has to. */
  until: async ({ javaScriptEnabled }, use) => {
    await use(async (page, text) => {
      const main = page.getByRole('main');
      if (javaScriptEnabled) return expect(main).toContainText(text, { timeout: 60_000 });
      return expect(async () => {
        await page.goto(page.url());
        await expect(main).toContainText(text, { timeout: 200 });
      }).toPass({ timeout: 60_000 });
    });
  },

  /** Fails on an accessibility fault, or on a page wider than the screen. axe itself needs JavaScript. */
  inspect: async ({ javaScriptEnabled, viewport }, use, info) => {
    let count = 0;
    await use(async (page) => {
      await page.waitForLoadState();
      expect(await page.evaluate(() => document.documentElement.scrollWidth), page.url()).toBeLessThanOrEqual(viewport.width);
      if (process.env.SCREENSHOTS) await page.screenshot({ path: info.outputPath(`${++count}.png`), fullPage: true });
      if (!javaScriptEnabled) return;
      const { violations } = await new AxeBuilder({ page }).analyze();
      const faults = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
      expect(faults, page.url()).toEqual([]);
    });
  },
});

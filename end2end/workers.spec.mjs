import { expect, fill, follow, press, test } from './support/fixtures.mjs';
import { required, start } from './support/processes.mjs';

test('an admin adds a pool, and its first worker takes the run that waited', async ({ site, signIn, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.commit('resource "terraform_data" "it" {}', 'Add a resource');
  site.cli(['workspace', 'create', 'ledger', '--service', 'payments', '--repo', site.repository]);
  const page = await signIn('operator');
  const main = page.getByRole('main');

  await page.goto('/admin/pools');
  await fill(page, 'Name', 'frankfurt');
  await fill(page, 'Services', 'paymnets');
  await press(page, 'Add pool');
  await expect(page.getByRole('alert')).toContainText('paymnets');
  await fill(page, 'Services', 'payments');
  await press(page, 'Add pool');
  await press(page, 'Make a token frankfurt');
  const token = (await main.innerText()).match(/lhpool_\w+/)[0];
  await inspect(page);

  await page.goto('/workspaces/ledger/settings');
  await page.getByLabel('Pool').selectOption('frankfurt');
  await press(page, 'Save settings');
  const run = site.cli(['plan', 'ledger', '--no-wait']);
  await page.goto(`/runs/${run.id}`);
  await follow(page, 'See the queue');
  await expect(main).toContainText('the pool frankfurt has none');
  await inspect(page);

  const flags = ['--name', 'rack-4', '--data-dir', site.write('worker/.keep', '').replace('/.keep', '')];
  const env = { LOCKHOUSE_URL: site.url, LOCKHOUSE_TOKEN: token };
  await site.keep(start(required('LOCKHOUSE_TEST_BINARY'), ['worker', ...flags], /run stopped/, env));
  await follow(page, 'Refresh');
  await expect(main.getByRole('row', { name: /rack-4/ })).toContainText('Ready');
  expect(site.cli(['run', 'show', run.id]).status).toBe('planned');
  await inspect(page);
});

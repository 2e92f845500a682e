import { expect, fill, follow, press, test } from './support/fixtures.mjs';

test('an admin switches to managed mode, and corrects an identity', async ({ site, signIn, inspect }) => {
  site.cli(['user', 'add', 'builder', '--group', 'payments']);
  const page = await signIn('operator');
  const main = page.getByRole('main');
  await page.goto('/admin');
  await follow(page, 'Switch-over');
  await expect(main).toContainText('unmanaged mode');
  await inspect(page);

  const draft = await main.getByLabel('The plan').textContent();
  await site.switchOver(draft.replace('identity = ""', 'identity = "misspelt@example.com"'));
  await page.reload();
  await expect(main.getByRole('row', { name: /builder/ })).toContainText('misspelt@example.com');
  await fill(page, 'Identity', 'developer');
  await press(page, 'Link');
  await expect(page.getByRole('alert')).toContainText('not an e-mail address');
  await expect(page.getByRole('textbox', { name: 'Identity' })).toHaveValue('developer');
  await inspect(page);
  await fill(page, 'Identity', 'developer@example.com');
  await press(page, 'Link');

  await signIn('developer');
  await page.goto('/admin/switch-over');
  await expect(main).toContainText('no account waits');
  await inspect(page);
});

import { expect, fill, follow, press, test } from './support/fixtures.mjs';

test('an admin sets up a new installation', async ({ site, signIn, inspect }) => {
  const page = await signIn('operator');
  const main = page.getByRole('main');
  await inspect(page);

  await page.goto('/services/new');
  await page.locator('textarea').fill(site.serviceFile.replace('reviewers', 'reveiwers'));
  await main.getByRole('button').first().click();
  await expect(page.getByRole('alert')).toContainText('line 5');
  await expect(page.locator('textarea')).toHaveValue(/reveiwers/);
  await inspect(page);
  await page.locator('textarea').fill(site.serviceFile);
  await main.getByRole('button').first().click();
  await expect(main).toContainText('Added payments');
  await inspect(page);

  await follow(page, /^Audit$/);
  await press(page, 'Verify the chain');
  await expect(main).toContainText('The chain is intact');
  await inspect(page);
  await fill(page, 'Action', 'service');
  await press(page, 'Filter');
  await expect(main.getByRole('row')).toHaveCount(2);

  for (const path of ['/admin', '/admin/users', '/account', '/services', '/search?q=pay', '/no-such-page']) {
    await page.goto(path);
    await inspect(page);
  }

  await page.goto('/admin');
  await press(page, 'Check the installation');
  await expect(main.getByRole('row', { name: /oidc/ })).toContainText('Fine');
  await inspect(page);

  await page.getByText('Account:').locator('..').click();
  await press(page, 'Sign out');
  await page.goto('/admin');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Sign in');
  await inspect(page);
});

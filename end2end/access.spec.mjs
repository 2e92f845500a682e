import { expect, fill, follow, press, test } from './support/fixtures.mjs';

test('approved access works on the cluster, and ends by itself', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  const [developer, reviewer] = [await signIn('developer'), await signIn('reviewer')];

  await follow(developer, /^Access$/);
  await inspect(developer);
  await follow(developer, 'Request access');
  await follow(developer, /^payments$/);
  await developer.getByRole('checkbox', { name: 'k8s-edit' }).check();
  await fill(developer, 'Reason', 'A worker is stuck on one payment');
  await inspect(developer);
  await press(developer, 'Send request');
  await expect(developer.getByRole('button', { name: 'Approve' })).toBeDisabled();
  await inspect(developer);
  expect(site.canEdit('developer')).toBe('no');

  await follow(reviewer, 'Inbox');
  await expect(reviewer.getByRole('main')).toContainText('A worker is stuck on one payment');
  await inspect(reviewer);
  await follow(reviewer, /^Review/);
  await fill(reviewer, 'Comment', 'Only that worker');
  await fill(reviewer, 'Shorter period', '15s');
  await inspect(reviewer);
  await press(reviewer, 'Approve');

  await until(developer, 'You hold this access now');
  await expect.poll(() => site.canEdit('developer')).toBe('yes');
  expect(site.canEdit('reviewer')).toBe('no');
  await inspect(developer);

  await until(developer, 'The time ran out');
  await expect.poll(() => site.canEdit('developer')).toBe('no');
  await inspect(developer);
});

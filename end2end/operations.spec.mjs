import { expect, fill, follow, press, test } from './support/fixtures.mjs';

test('a pod is restarted with no access, as far as its budget allows', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.startPodsUnderBudget();
  const [[first, second], developer] = [site.pods(), await signIn('developer')];

  await follow(developer, /^Access$/);
  await follow(developer, 'Operations');
  await inspect(developer);
  await follow(developer, 'Restart a pod');
  await inspect(developer);
  await follow(developer, first);
  await fill(developer, 'Reason', 'It holds a dead connection');
  await inspect(developer);
  await press(developer, `Restart ${first}`);
  await until(developer, 'prod-cluster accepted it');
  await inspect(developer);
  expect(site.pods()).not.toContain(first);

  await follow(developer, 'See how things stand');
  await follow(developer, second);
  await fill(developer, 'Reason', 'This one too');
  await press(developer, `Restart ${second}`);
  await until(developer, 'A disruption budget forbids it');
  await inspect(developer);
  expect(site.pods()).toContain(second);
  expect(site.canEdit('developer')).toBe('no');

  const admin = await signIn('operator');
  await follow(admin, /^Admin$/);
  await follow(admin, 'Targets');
  await press(admin, 'Test credentials prod-cluster');
  await expect(admin.getByRole('main')).toContainText('prod-cluster passed the test');
  await inspect(admin);
  await follow(admin, 'Channels');
  await press(admin, 'Send a test security-alerts');
  await expect(admin.getByRole('main')).toContainText('security-alerts passed the test');
  await inspect(admin);
  await admin.goto('/audit/reports');
  await inspect(admin);
});

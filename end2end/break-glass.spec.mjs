import { expect, fill, follow, press, test } from './support/fixtures.mjs';

test.use({ viewport: { width: 320, height: 640 } });

test('break glass in three taps, be alerted, extend, release and sign off', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  const reviewer = await signIn('reviewer');
  await reviewer.goto('/services/payments');
  await reviewer.getByRole('checkbox', { name: 'Allow break-glass' }).check();
  await fill(reviewer, 'Whom to mention', 'S0000001');
  await press(reviewer, 'Save settings');
  await inspect(reviewer);

  const developer = await signIn('developer');
  await inspect(developer);
  await follow(developer, 'Break glass');
  await expect(developer.getByRole('main')).toContainText('An alert goes to security-alerts');
  await inspect(developer);
  await fill(developer, 'Reason', 'Checkout is down <!channel>');
  await press(developer, 'Break glass now');
  await until(developer, 'You hold this access now');
  expect(site.canEdit('developer')).toBe('yes');

  await until(developer, 'The alert reached security-alerts');
  expect(site.slack.messages).toHaveLength(1);
  expect(site.slack.messages[0].text).toMatch(/^<!subteam\^S0000001> .*developer@example.com took k8s-edit on payments/);
  expect(JSON.stringify(site.slack.messages)).toContain('Checkout is down &lt;!channel&gt;');
  await inspect(developer);
  await follow(reviewer, 'Inbox');
  await expect(reviewer.getByRole('banner')).toContainText('developer@example.com holds k8s-edit on payments');

  await follow(developer, 'Inbox');
  await inspect(developer);
  await follow(developer, 'Extend');
  await fill(developer, 'Extend by', '2h');
  await inspect(developer);
  await press(developer, 'Extend access');
  await until(developer, '2 h 59 min left');
  await until(developer, 'The alert of an extension reached');
  expect(site.canEdit('developer')).toBe('yes');

  await press(developer, 'Release access');
  await until(developer, 'The access is gone');
  expect(site.canEdit('developer')).toBe('no');
  await expect(developer.getByRole('banner')).not.toContainText('Break-glass');

  await follow(reviewer, /^Audit$/);
  await follow(reviewer, /^Break-glass$/);
  await inspect(reviewer);
  await follow(reviewer, 'k8s-edit on payments');
  await fill(reviewer, 'What you found', 'It matches the incident');
  await inspect(reviewer);
  await press(reviewer, 'Sign off');
  await reviewer.goto('/audit/break-glass');
  await expect(reviewer.getByRole('main')).toContainText('Nothing to look into');
  await follow(reviewer, 'Use over time');
  await expect(reviewer.getByRole('table')).toContainText(/\d{4}-W\d\d/);
  await inspect(reviewer);
  await follow(reviewer, 'Insights');
  await expect(reviewer.getByRole('figure', { name: 'Break-glass a day' })).toContainText('Uses: 1');
  await reviewer.getByText('The figures of each day').click();
  await inspect(reviewer);
});

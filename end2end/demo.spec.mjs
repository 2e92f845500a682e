// The README's tour of the demo, with no address typed but the first.
import { mkdtempSync, rmSync } from 'node:fs';
import { expect, fill, follow, press, test } from './support/fixtures.mjs';
import { required, startLockhouse } from './support/processes.mjs';

test('from a plan, through break-glass, to a merged fix of the drift', async ({ page, until, inspect }) => {
  const folder = mkdtempSync('/tmp/lockhouse-demo.');
  const PATH = `${required('LOCKHOUSE_TEST_ENGINES')}/opentofu-1.11.5/bin:${process.env.PATH}`;
  const demo = await startLockhouse(['demo', '--listen', '127.0.0.1:0', '--data-dir', folder], { PATH });
  const main = page.getByRole('main');
  const openFromInbox = (name) =>
    expect(async () => {
      await follow(page, 'Inbox');
      await main.getByRole('link', { name }).first().click({ timeout: 500 });
    }).toPass();
  const release = async (role) => {
    await openFromInbox(role);
    await press(page, 'Release access');
    await until(page, 'The access is gone');
  };
  const openDrift = async () => {
    await follow(page, 'Infrastructure');
    await follow(page, 'payments-queues');
    await main.getByRole('link', { name: 'Drift', exact: true }).click();
  };

  try {
    await test.step('approve the request', async () => {
      await page.goto(demo.match[1]);
      await page.getByRole('button', { name: 'as reviewer' }).click();
      await openFromInbox('Review request');
      await follow(page, 'Go to the decision');
      await press(page, 'Approve');
      await until(page, 'holds this access now');
      await page.getByRole('button', { name: 'developer' }).click();
    });

    await test.step('apply the plan with its code', async () => {
      await openFromInbox('Review plan');
      await fill(page, 'Destroy code', await page.locator('.destroy-code').innerText());
      await page.getByRole('button', { name: 'Apply and destroy' }).click();
      await until(page, 'Applied');
    });

    await test.step('break glass, and change something by hand', async () => {
      await release('read-state on payments');
      await follow(page, 'Inbox');
      await follow(page, 'Break glass');
      await fill(page, 'Reason', 'The queue is full');
      await expect(page.getByRole('button', { name: 'Break glass now' })).toBeInViewport();
      await inspect(page);
      await press(page, 'Break glass now');
      await until(page, 'You hold this access now');
      await openDrift();
      await follow(page, 'Change something by hand');
      await fill(page, 'New value', '77');
      await press(page, 'Change it');
      await release('write-state');
    });

    await test.step('keep the change in the code', async () => {
      await openDrift();
      await until(page, 'developer broke glass');
      await press(page, 'Go ahead with these choices');
      await until(page, 'leaves nothing to add, change or destroy');
      await expect(main).toContainText('77');
      await press(page, 'Merge');
      await until(page, 'No changes');
    });
  } finally {
    await demo.stop();
    rmSync(folder, { recursive: true });
  }
});

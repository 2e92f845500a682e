import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const code = (input) => `terraform {
  required_version = "~> 1.5.0" # until we have tested a newer one
}

variable "note" {
  default = "${input}"
}

resource "terraform_data" "ledger" {
  input = var.note
}
`;

test('a workspace moves to OpenTofu and back, and a campaign moves them all', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.commit(code('open'), 'Add the ledger');
  for (const [name, environment] of [['ledger', 'production'], ['ledger-test', 'test']]) {
    const engine = ['--engine', 'terraform', '--engine-version', '1.5.7', '--environment', environment];
    site.cli(['workspace', 'create', name, '--service', 'payments', '--repo', site.repository, ...engine]);
    site.cli(['apply', name, '--yes']);
  }
  const page = await signIn('admin');

  await test.step('propose an upgrade, and merge it', async () => {
    await page.goto('/upgrades');
    await expect(page.getByRole('main')).toContainText('2 workspaces on 1 version');
    await follow(page, /^ledger$/);
    await fill(page, 'Version', '1.2.x');
    await press(page, 'Propose the upgrade');
    await expect(page.getByRole('alert')).toContainText('is not an engine version');
    await fill(page, 'Version', '1.11.5');
    await press(page, 'Propose the upgrade');
    await until(page, 'leaves nothing to add, change or destroy');
    await expect(page.getByRole('main')).toContainText('">= 1.5.7" # until we have tested a newer one');
    await inspect(page);
    await press(page, 'Merge');
    await until(page, 'No changes');
  });

  await test.step('roll it back', async () => {
    await page.goto('/workspaces/ledger');
    await follow(page, /^Upgrade$/);
    await expect(page.getByRole('main')).toContainText('ledger is on OpenTofu 1.11.5');
    await inspect(page);
    await press(page, 'Roll back the upgrade');
    await expect(page.getByRole('main')).toContainText('ledger is on Terraform 1.5.7');
  });

  await test.step('run a campaign, in which the test workspace needs a person', async () => {
    site.cli(['var', 'set', 'ledger-test', 'note', 'not applied']);
    await page.goto('/upgrades');
    await follow(page, 'Start a campaign');
    await page.getByRole('checkbox', { name: /Merge each verified proposal/ }).check();
    await inspect(page);
    await press(page, 'Start the campaign');
    await until(page, 'It waits for ledger-test');
    await inspect(page);
    site.cli(['apply', 'ledger-test', '--yes']);
    await press(page, /Try again/);
    await until(page, '2 of 2 workspaces upgraded');
    await page.goto('/upgrades');
    await expect(page.getByRole('main')).toContainText('OpenTofu 1.11.5');
    await inspect(page);
  });
});

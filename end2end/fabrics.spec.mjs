import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const CODE = `
variable "broken" { default = false }
resource "terraform_data" "it" {
  lifecycle {
    precondition {
      condition     = !var.broken
      error_message = "The zone has no room."
    }
  }
}`;

function file({ repository }, ledger) {
  const member = (name, service, after, more = '') => `
[[members]]
name = "${name}"
service = "${service}"
repo = "${repository}"
after = ${JSON.stringify(after)}
${more}`;
  return `environment = "test"
ttl = "8h"
${member('network', 'payments', [])}
${member('ledger', 'payments', ['network'], ledger)}
${member('index', 'search', ['network'])}
${member('checkout', 'payments', ['ledger', 'index'])}`;
}

test('two teams build a fabric past a failure, and an admin tears it down', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.cli(['service', 'apply', '-'], 'id = "search"\nowners = ["group:search"]');
  site.commit(CODE, 'Add the module');
  const page = await signIn('developer');
  const build = async (text) => {
    await fill(page, 'Fabric file', text);
    await page.getByRole('checkbox', { name: 'Apply without asking' }).check();
    await press(page, 'Build');
  };

  await test.step('a cycle is named, and the file stays', async () => {
    await follow(page, 'Infrastructure');
    await follow(page, 'Fabrics');
    await inspect(page);
    await follow(page, 'Build a fabric');
    await fill(page, 'Name', 'east');
    await build(file(site, '').replace('after = []', 'after = ["ledger"]'));
    await expect(page.getByRole('alert')).toContainText('network comes after ledger, ledger comes after network');
    await expect(page.getByRole('textbox', { name: 'Fabric file' })).toHaveValue(/name = "checkout"/);
    await inspect(page);
  });

  await test.step('a failure blocks what depends on it', async () => {
    await build(file(site, 'variables.broken = true'));
    await until(page, '1 member failed');
    await expect(page.getByRole('row', { name: /^checkout/ })).toContainText('Blocked by index, ledger');
    await inspect(page);
    await page.getByRole('table').getByRole('link', { name: 'ledger' }).first().click();
    await expect(page.getByRole('main')).toContainText('The zone has no room');
    await inspect(page);
    await follow(page, /^east$/);
    await follow(page, 'Update from a file');
    await build(file(site, ''));
    await until(page, 'Waiting for an owner of search');
  });

  await test.step('the other team approves its member', async () => {
    const other = await signIn('outsider');
    await other.goto('/fabrics/east');
    await inspect(other);
    await other.getByRole('checkbox', { name: 'Apply without asking' }).check();
    await press(other, 'Approve 1 member');
    await page.bringToFront();
    await until(page, 'Every member is built');
    await inspect(page);
  });

  await test.step('one code tears it down', async () => {
    const admin = await signIn('operator');
    await admin.goto('/fabrics');
    await inspect(admin);
    await follow(admin, 'east');
    await press(admin, 'Tear down…');
    await fill(admin, 'Destroy code', await admin.locator('.destroy-code').innerText());
    await inspect(admin);
    await press(admin, 'Destroy 4 resources');
    await until(admin, 'Nothing of it is left');
    expect(site.cli(['state', 'list', 'east-network'])).toEqual([]);
  });
});

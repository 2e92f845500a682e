import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const PASSWORD = 'a-password-that-no-page-shows';

function code({ postgres, name }, roles) {
  const role = (suffix) => `
resource "postgresql_role" "${suffix}" {
  name     = "${name}_${suffix}"
  login    = true
  password = var.password
}`;
  return `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
variable "password" {}
provider "postgresql" {
  host     = "${postgres.hostname}"
  port     = ${postgres.port}
  username = "${postgres.username}"
  sslmode  = "disable"
}
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "sleep 1; echo step-$((1 + 1)); sleep 2" }
}
${roles.map(role).join('')}`;
}

test('a developer applies real infrastructure, and destroys only with the code', async ({ site, signIn, until, inspect }) => {
  const roles = () => site.query(`SELECT count(*) FROM pg_roles WHERE rolname LIKE '${site.name}%'`);
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.commit(code(site, ['app', 'reports']), 'Add the database roles');
  const page = await signIn('developer');
  await inspect(page);

  await test.step('create a workspace', async () => {
    await follow(page, 'Infrastructure');
    await inspect(page);
    await follow(page, /Create a workspace|New workspace/);
    await fill(page, 'Name', 'payments db');
    await fill(page, 'Repository', site.repository);
    await press(page, 'Create workspace');
    await expect(page.getByRole('alert')).toContainText('not a valid name');
    await inspect(page);
    await fill(page, 'Name', 'payments-db');
    await press(page, 'Create workspace');
    await inspect(page);

    await follow(page, 'Set variables');
    await fill(page, 'Key', 'password');
    await fill(page, 'Value', PASSWORD);
    await page.getByRole('checkbox', { name: 'Sensitive' }).check();
    await press(page, 'Save variable');
    await inspect(page);
    expect(await page.content()).not.toContain(PASSWORD);
  });

  await test.step('watch the plan, and apply it', async () => {
    await follow(page, 'Overview');
    await press(page, 'Plan and apply');
    await until(page, 'Apply 3 changes');
    await inspect(page);
    expect(await page.content()).not.toContain(PASSWORD);
    expect(roles()).toBe('0');
    await press(page, 'Apply 3 changes');
    await until(page, 'step-2');
    await until(page, 'See the state');
    expect(roles()).toBe('2');
    await inspect(page);
    await follow(page, 'See the state');
    await expect(page.getByRole('main')).toContainText('postgresql_role.reports');
    await inspect(page);
  });

  await test.step('remove a resource', async () => {
    site.commit(code(site, ['app']), 'Retire the reports role');
    await follow(page, 'Overview');
    await press(page, 'Plan and apply');
    await until(page, 'This plan destroys 1 resource in production');
    await inspect(page);
    await fill(page, 'Destroy code', 'GUESS');
    await press(page, 'Apply and destroy 1');
    await expect(page.getByRole('alert')).toContainText("not this plan's destroy code");
    expect(roles()).toBe('2');
    await fill(page, 'Destroy code', await page.locator('.destroy-code').innerText());
    await press(page, 'Apply and destroy 1');
    await until(page, 'See the state');
    expect(roles()).toBe('1');
  });

  await test.step('look back', async () => {
    const workspace = '/workspaces/payments-db';
    for (const path of ['/runs', '/runs/new', '/settings', '/state/versions', '/state/versions/1', '/state/diff']) {
      expect((await page.goto(workspace + path)).status()).toBe(200);
      await inspect(page);
      expect(await page.content()).not.toContain(PASSWORD);
    }
    await expect(page.getByRole('main')).toContainText('postgresql_role.reports');
    await page.goto('/insights');
    await expect(page.getByRole('img', { name: /^Runs a day, from 0 to [1-9]/ })).toBeVisible();
    await inspect(page);
  });
  site.query(`DROP ROLE ${site.name}_app`);
});

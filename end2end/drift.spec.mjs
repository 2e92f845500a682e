import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const code = (site) => `terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

provider "postgresql" {
  host    = "127.0.0.1"
  port    = ${site.postgres.port}
  sslmode = "disable"
}

locals {
  pool = 5 # connections
}

resource "postgresql_role" "app" {
  name             = "${site.name}_app"
  connection_limit = local.pool
}
`;

test('a change made under break-glass comes back as code, and a role is imported', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile.replace('[access]', '[access]\nenable_breakglass = true'));
  site.commit(code(site), 'Add the role');
  site.cli(['workspace', 'create', 'ledger', '--service', 'payments', '--repo', site.repository]);
  site.cli(['apply', 'ledger', '--yes']);
  const page = await signIn('developer');

  await test.step('break glass, change PostgreSQL by hand, and release', async () => {
    await follow(page, 'Break glass');
    await fill(page, 'Reason', 'The pool is exhausted');
    await press(page, 'Break glass now');
    await until(page, 'You hold this access now');
    site.query(`ALTER ROLE ${site.name}_app CONNECTION LIMIT 40 LOGIN`);
    await press(page, 'Release access');
    await until(page, 'The access is gone');
  });

  await test.step('find the drift beside that grant', async () => {
    await page.goto('/workspaces/ledger/drift');
    await until(page, '1 resource changed outside the code');
    await expect(page.getByRole('row', { name: /connection_limit/ })).toContainText(/5\s*40/);
    await expect(page.getByRole('main')).toContainText('main.tf:14');
    await inspect(page);
    await follow(page, 'developer@example.com broke glass');
    await expect(page.getByRole('main')).toContainText('The pool is exhausted');
    await inspect(page);
    await page.goto('/drift');
    await inspect(page);
    await page.goBack();
    await follow(page, 'See the drift');
  });

  await test.step('merge the proposal, and see a clean plan', async () => {
    await press(page, 'Go ahead with these choices');
    await until(page, 'leaves nothing to add, change or destroy');
    await expect(page.getByRole('main')).toContainText('pool = 40 # connections');
    await inspect(page);
    await press(page, 'Merge');
    await until(page, 'No changes');
    await page.goto('/workspaces/ledger/drift');
    await until(page, 'What is real matches the code');
    await inspect(page);
  });

  await test.step('import a role', async () => {
    site.query(`CREATE ROLE ${site.name}_old CONNECTION LIMIT 3`);
    await follow(page, 'Overview');
    await follow(page, /^Import$/);
    await press(page, "List the providers' types");
    await page.getByRole('combobox', { name: 'Resource type' }).selectOption('postgresql_role');
    await fill(page, 'Ids', `old ${site.name}_old`);
    await inspect(page);
    await press(page, 'Preview the code');
    await until(page, 'imports, and does nothing else');
    await inspect(page);
    await press(page, 'Close');
    await follow(page, 'Edit and try again');
    await expect(page.getByRole('textbox', { name: 'Ids' })).toHaveValue(`postgresql_role.old ${site.name}_old`);
    await press(page, 'Preview the code');
    await until(page, 'imports, and does nothing else');
    await press(page, 'Propose this code');
    await until(page, 'Nothing enters the state until this is merged');
    await press(page, 'Merge');
    await until(page, '1 imported');
    await page.goto('/workspaces/ledger/state');
    await expect(page.getByRole('main')).toContainText('postgresql_role.old');
  });
});

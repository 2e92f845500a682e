import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const code = (size) => `variable "region" {}\nresource "terraform_data" "disk" {\n  input = "${size} in \${var.region}"\n}\n`;
const POLICY = `package main
deny contains "a large disk needs a word with finance" if {
  startswith(input.resource_changes[_].change.after.input, "large")
}`;

test('a repository is onboarded, and a pull request gets past a policy', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  await site.forge.create({ 'prod/main.tf': code('small'), 'policies/sizes.rego': POLICY });
  const page = await signIn('developer');

  await test.step('onboard', async () => {
    await page.goto('/workspaces');
    await follow(page, 'Onboard a repository');
    await fill(page, 'Repository', site.forge.repository);
    await inspect(page);
    await press(page, 'Find root modules');
    await inspect(page);
    await press(page, 'Create workspaces');
    await expect(page.getByRole('main')).toContainText('payments-prod');
  });

  await test.step('share a variable, and add a policy', async () => {
    await follow(page, 'Variable sets');
    await fill(page, 'Name', 'regions');
    await press(page, 'Create set');
    await fill(page, 'Key', 'region');
    await fill(page, 'Value', 'eu-west-1');
    await press(page, 'Save variable');
    await inspect(page);
    await page.goto('/workspaces/payments-prod/variables');
    await expect(page.getByRole('row', { name: /region/ })).toContainText('Used');
    await inspect(page);

    await page.goto('/policies');
    await fill(page, 'Name', 'sizes');
    await fill(page, 'Repository', site.forge.repository);
    await page.getByRole('radio', { name: 'Overridable' }).check();
    await press(page, 'Save set');
    await expect(page.getByRole('row', { name: /sizes/ })).toBeVisible();
    await inspect(page);
  });

  await test.step('open a pull request, merge it, and override', async () => {
    const pull = await site.forge.propose('Grow the disk', { 'prod/main.tf': code('large') });
    await expect.poll(() => site.forge.description(pull)).toContain('its apply needs an override');
    await follow(page, 'Pull requests');
    await inspect(page);
    await follow(page, 'Grow the disk');
    await inspect(page);
    await site.forge.merge(pull);
    await until(page, 'Needs confirmation');
    await follow(page, 'Needs confirmation');
    await expect(page.getByRole('main')).toContainText('a large disk needs a word with finance');
    await inspect(page);
    await fill(page, 'Why may this plan go ahead?', 'Finance has agreed');
    await press(page, 'Override the denials');
    await page.getByRole('button', { name: /^Apply/ }).click();
    await expect.poll(() => site.forge.description(pull)).toContain('applied: 1 added');
  });

  await test.step('try a draft', async () => {
    const admin = await signIn('operator');
    await admin.goto('/policies/try');
    await fill(admin, 'Policy (Rego)', POLICY.replace('a word with finance', 'a second look'));
    await press(admin, 'Try on past plans');
    await expect(admin.getByRole('row', { name: /payments-prod/ }).first()).toContainText('needs a second look');
    await inspect(admin);
    for (const path of ['/admin/forges', '/admin/issuer']) {
      await admin.goto(path);
      await inspect(admin);
    }
  });
});

test('a failure in a sandbox gets a rule of its own', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.commit('resource "terraform_data" "a" {\n  provisioner "local-exec" { command = "echo shelf 7 is jammed; exit 1" }\n}\n', 'Add a shelf');
  site.cli(['workspace', 'create', 'store', '--service', 'payments', '--repo', site.repository]);
  const page = await signIn('operator');

  await page.goto('/workspaces/store');
  await follow(page, 'Make a sandbox');
  await fill(page, 'Time limit', '8h');
  await inspect(page);
  await press(page, 'Make the sandbox');
  await inspect(page);
  const [{ name }] = site.cli(['sandbox', 'list']);
  const fails = async (words) => {
    await page.goto(`/workspaces/${name}`);
    await press(page, 'Plan and apply');
    await until(page, 'Needs confirmation');
    const code = page.getByRole('textbox', { name: 'Destroy code' });
    if (await code.count()) await code.fill(site.cli(['run', 'list', name])[0].destroy_code);
    await page.getByRole('button', { name: /^Apply/ }).click();
    await until(page, words);
    await inspect(page);
  };
  await fails('Fix the cause');

  await page.goto('/failures');
  await follow(page, 'Write a rule');
  await fill(page, 'Name', 'jammed');
  await fill(page, 'Next step', 'Clear the shelf.');
  await press(page, 'Try on past failures');
  await expect(page.getByRole('main')).toContainText('matches 1 of 1');
  await inspect(page);
  await press(page, 'Save rule');
  await fails('Clear the shelf.');
  await page.goto('/sandboxes');
  await expect(page.getByRole('row', { name })).toContainText('Active');
  await inspect(page);
});

import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const publish = (name, more = '') => `[[publish]]\nname = "${name}"\nschema = "schema.json"\n${more}\n`;
const files = {
  'network/main.tf': 'output "network_v1" { value = { cidr = "10.0.0.0/16" } }\noutput "network_v2" { value = { cidr = "10.1.0.0/16" } }\n',
  'network/schema.json': JSON.stringify({ type: 'object', required: ['cidr'], properties: { cidr: { type: 'string' } } }),
  'network/lockhouse.toml': publish('network_v1', 'deprecated = "use network_v2"') + publish('network_v2'),
  'ledger/main.tf': 'variable "upstream" {}\noutput "cidr" { value = var.upstream.network_v1.cidr }\n',
  'ledger/lockhouse.toml': '[[consume]]\nmatch = "network_v1"\nvariable = "upstream"\n',
};

test('a deprecated contract shows who has yet to move, and only an override drops it', async ({ site, signIn, until, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.commitFiles(files, 'Add the network and its reader');
  const page = await signIn('admin');
  await page.goto('/contracts');
  await inspect(page);
  for (const name of ['network', 'ledger']) {
    site.cli(['workspace', 'create', name, '--service', 'payments', '--repo', site.repository, '--dir', name, '--on-push', 'nothing']);
    site.cli(['apply', name, '--yes']);
  }

  await test.step('find the reader that has yet to move', async () => {
    await page.reload();
    await expect(page.getByRole('main')).toContainText('Still read by ledger');
    await inspect(page);
    await follow(page, 'network_v1');
    await expect(page.getByRole('region', { name: 'Value' })).toContainText('10.0.0.0/16');
    await inspect(page);
  });

  await test.step('fail to drop it', async () => {
    site.commitFiles({ 'network/lockhouse.toml': publish('network_v2') }, 'Drop the first version');
    await page.goto(`/runs/${site.cli(['plan', 'network', '--no-wait']).id}`);
    await until(page, 'locked by ledger');
    await inspect(page);
  });

  await test.step('override the lock', async () => {
    await page.goto('/contracts/network_v1');
    await page.getByText('Break this contract').click();
    await fill(page, 'Why may these readers be broken?', 'The ledger is being retired');
    await press(page, 'Override the locks');
    await expect(page.getByRole('main')).toContainText('has overridden the locks');
    await inspect(page);
    site.cli(['apply', 'network', '--yes']);
    expect(site.cli(['contract', 'list']).map((it) => it.name)).toEqual(['network_v2']);
  });
});

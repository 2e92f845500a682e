import { expect, test } from './support/fixtures.mjs';
import { freePort, required, start } from './support/processes.mjs';
import { Reader } from './support/reader.mjs';

/** What these need is more than this site has. The Rust tests of each feature run their like. */
const NOT_TYPED = [
  /^lockhouse (serve|demo|migrate|switch-over|sweep|mesh echo|provider add|repo onboard)/,
  /lockhouse (worker|campaign (show|retry|skip|cancel)|fabric approve|run (resolve|take-over|start-empty))/,
  /^lockhouse (import ledger (postgresql_role|--type)|proposal merge|campaign start)/,
];

const CODE = `variable "region" { default = "" }
resource "terraform_data" "subnet" { input = var.region }
output "foo_v1" { value = "10.0.0.0/24" }
`;
const POLICY = 'package main\ndeny contains "no deletes" if false\n';
const idIn = (text, prefix) => text.match(new RegExp(`\\b${prefix}-[a-z0-9]{16}`))[0];

async function firstSteps(reader, site) {
  const saved = { env: { LOCKHOUSE_URL: undefined, LOCKHOUSE_TOKEN: undefined }, values: { network: 'first', 'http://127.0.0.1:8080': site.url } };
  await reader.type('README', 'lockhouse login', { ...saved, input: site.connection.LOCKHOUSE_TOKEN });
  for (const part of ['printf', 'service apply', 'workspace create']) await reader.type('README', part, saved);
  // With no terminal to ask on, it stops at the plan.
  expect(await reader.type('README', 'apply network', { ...saved, status: 3 })).toContain('run confirm');
  for (const part of ['mkdir -p ~/.local/share', 'completions', 'lockhouse man']) await reader.type('install', part);
}

async function people(reader, site) {
  const second = '[[access.roles]]\nname = "db-read"\ntarget = "lockhouse"\nrole = "read-state"\n';
  reader.write('payments.toml', site.serviceFile.replace('[operations]', `${second}\n[operations]`));
  const ID = idIn(await reader.type('services', 'token create'), 'tok');
  await reader.finish('services', { values: { ID } });
  await reader.type('operator', 'user add');
}

async function runs(reader, site) {
  await reader.type('/runs', 'workspace create');
  for (const part of ['var set', 'var set', 'plan network']) await reader.type('/runs', part, { input: 'a-secret-value', values: { '--sensitive': '--sensitive --value-file -' } });
  site.cli(['run', 'confirm', idIn(await reader.type('/runs', 'apply network', { status: 3 }), 'run')]);
  expect(await reader.type('/runs', 'output')).toContain('10.0.0.0/24');
  for (const page of ['variables', 'contracts']) await reader.finish(page);
  reader.write('no_deletes.rego', POLICY);
  await reader.finish('policies');
  await reader.type('sandboxes', 'sandbox create', { values: { 'new-subnets': 'main' } });
  reader.write('network/main.tf', CODE);
  await reader.type('sandboxes', 'apply', { status: 3 });
  await reader.type('sandboxes', 'apply', { status: 3 });
  const [, RUN, code] = (await reader.type('/runs', 'destroy', { status: 3 })).match(/run confirm (\S+) --code (\w+)/);
  for (const part of ['run confirm', 'run show']) await reader.type('/runs', part, { values: { RUN, CODE: code } });
  reader.write('rules.toml', '[[rules]]\nname = "full"\npattern = "InsufficientFreeAddresses"\nmessage = "Add a subnet"\n');
  await reader.finish('failures');
}

async function state(reader, site) {
  site.cli(['service', 'apply', '-'], 'id = "search"\nowners = ["group:search"]');
  await reader.type('stock-cli', '--state-only');
  await reader.type('stock-cli', '--state-reader');
  reader.write('dns.tfstate', JSON.stringify({ version: 4, serial: 1, lineage: 'dns' }));
  await reader.type('/state', 'state push', { values: { WS: 'dns', FILE: 'dns.tfstate' } });
}

async function access(reader, site) {
  const as = (name, group) => ({ LOCKHOUSE_TOKEN: site.cli(['user', 'add', name, '--group', group]).token });
  const [requester, reviewer] = [as('requester', 'payments'), as('lead', 'payments-leads')];
  const ID = idIn(await reader.type('access', 'access request', { env: requester }), 'req');
  await reader.type('access', 'approve', { env: reviewer, values: { ID } });
  for (const part of ['show', 'extend', 'release', 'again']) await reader.type('access', part, { env: requester, values: { ID } });
  await reader.type('access', 'service configure');
  const glass = idIn(await reader.type('access', '--break-glass', { env: requester }), 'req');
  site.cli(['access', 'revoke', glass]);
  await expect.poll(() => site.cli(['access', 'show', glass]).status).toBe('revoked');
  await reader.type('access', 'sign-off', { env: reviewer, values: { ID: glass } });
  site.startPodsUnderBudget();
  await reader.finish('operations', { env: requester, values: { 'worker-7d4b9': site.pods()[0] } });
}

async function codeThatLockhouseWrites(reader, site) {
  site.commitFiles({ 'ledger/main.tf': CODE }, 'Add the ledger');
  site.cli(['workspace', 'create', 'ledger', '--service', 'payments', '--repo', site.repository, '--dir', 'ledger', '--engine-version', '1.9.1']);
  site.cli(['apply', 'ledger', '--yes']);
  for (const part of ['drift check', 'drift list']) await reader.type('drift', part);
  await reader.type('proposals', '--list-types');
  for (const part of ['--to code', '--to infra']) await reader.type('drift', part);
  const first = site.cli(['upgrade', 'ledger', '--to', '1.11.5']).id;
  await reader.type('proposals', 'proposal close', { values: { ID: first } });
  const ID = idIn(await reader.type('/upgrades', 'upgrade ledger --to'), 'prop');
  for (const part of ['proposal list', 'proposal show']) await reader.type('proposals', part, { values: { ID } });
  for (const part of ['proposal merge', '--history', '--rollback', 'fleet', 'campaign list']) await reader.type('/upgrades', part, { values: { ID } });
}

async function fabrics(reader, site) {
  reader.write('site.toml', `[[members]]\nname = "ledger"\nservice = "payments"\nrepo = "${site.repository}"\ndir = "ledger"\n`);
  for (const part of ['check', 'build', 'show east', 'show east ledger']) await reader.type('fabrics', part);
  await reader.type('fabrics', 'teardown', { status: 3 });
}

async function operating(reader, site) {
  for (const part of ['pool add', 'pool token', '--pool']) await reader.type('workers', part);
  for (const part of ['target list', 'target test']) await reader.type('targets', part, { values: { NAME: 'prod-cluster' } });
  await reader.finish('notifications', { values: { NAME: 'security-alerts' } });
  await reader.type('pull-requests', 'pr list');
  await reader.type('registry', 'module add', { values: { 'platform/network/aws': 'payments/network/aws' } });
  reader.write('manifests/rule.yaml', 'kind: DestinationRule\nmetadata: {name: a, namespace: payments}\nspec: {host: a.payments.svc.cluster.local}\n');
  await reader.type('/mesh', 'mesh lint');
  const address = `127.0.0.1:${await freePort()}`;
  await site.keep(start(required('LOCKHOUSE_TEST_BINARY'), ['mesh', 'echo', '--listen', address], /listening/));
  await reader.type('mesh-upgrades', 'mesh probe', { values: { 'http://127.0.0.1:8081/': `http://${address}/`, 'grpc://127.0.0.1:8081': `grpc://${address}` } });
  for (const page of ['audit', 'reports', 'insights', 'search', 'cli']) await reader.finish(page);
  const own = { values: { '/var/lib/lockhouse': '../data' } };
  for (const part of ['lockhouse backup', 'lockhouse export']) await reader.type('backups', part, own);
  reader.write('lockhouse.toml', '');
  await reader.type('backups', 'lockhouse restore', { values: { '/var/lib/lockhouse': 'restored', 'master.key)': '../data/master.key)' } });
}

test('the commands of the README and the guides work as they are written', async ({ site }) => {
  test.setTimeout(400_000);
  const reader = new Reader(site);
  site.commitFiles({ 'main.tf': CODE, 'network/main.tf': CODE, 'network/lockhouse.toml': '[[publish]]\nname = "foo_v1"\n', 'rules.rego': POLICY }, 'Begin');
  await firstSteps(reader, site);
  await people(reader, site);
  await runs(reader, site);
  await access(reader, site);
  await codeThatLockhouseWrites(reader, site);
  await state(reader, site);
  await fabrics(reader, site);
  await operating(reader, site);
  const left = reader.left.filter(({ line }) => /^(\S+=\S+ )*lockhouse /.test(line) && !NOT_TYPED.some((it) => it.test(line)));
  expect(left).toEqual([]);
});

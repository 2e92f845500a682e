import { readFileSync } from 'node:fs';
import { test as base, expect, fill, follow, press } from './support/fixtures.mjs';
import { freePort, required, start } from './support/processes.mjs';

const routes = readFileSync(new URL('../server/src/demo/samples/mesh.yaml', import.meta.url), 'utf8');
const chart = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: small\nversion: 0.1.0\n',
  'chart/templates/all.yaml': `apiVersion: v1
kind: ConfigMap
metadata: {name: istio}
data: {tracing: {{ .Values.tracing | quote }}}
{{- if .Values.reader }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader}
{{- end }}
`,
};

const installation = (site, version, values) => ({
  'istio.toml': `version = "${version}"\n[[charts]]\nrelease = "istiod"\nchart = "chart"\nnamespace = "${site.name}"\nvalues = ["values.yaml"]\n`,
  'values.yaml': values,
});

/** Starts two probes' far ends, the probe and Prometheus. */
async function configure(site) {
  const [http, grpc, probe, prometheus] = [await freePort(), await freePort(), await freePort(), await freePort()].map((port) => `127.0.0.1:${port}`);
  const role = (...args) => site.keep(start(required('LOCKHOUSE_TEST_BINARY'), ['mesh', ...args], /listening/));
  await role('echo', '--listen', http);
  site.grpcEcho = await role('echo', '--listen', grpc);
  await role('probe', '--listen', probe, '--rate', '5', `http=http://${http}/`, `grpc=grpc://${grpc}`);
  const scraping = site.write('prometheus.yml', `scrape_configs: [{job_name: probes, scrape_interval: 500ms, static_configs: [{targets: ["${probe}"]}]}]`);
  const flags = [`--config.file=${scraping}`, `--storage.tsdb.path=${scraping}.data`, `--web.listen-address=${prometheus}`];
  await site.keep(start('prometheus', flags, /ready to receive/));
  site.write('routes/routes.yaml', routes);
  site.commitFiles({ ...chart, ...installation(site, '1.26.0', 'tracing: 1\nreader: true\n') }, 'Install Istio');
  return `
[[meshes]]
name = "prod"
service = "platform"
manifests = "routes"
prometheus_url = "http://${prometheus}"
probe_window = "5s"
install = { repo = "${site.repository}", kubeconfig = "${required('LOCKHOUSE_TEST_KUBECONFIG')}" }
`;
}

const test = base.extend({ configure: async ({}, use) => use(configure) });

test('a fault is found and drawn, and an upgrade that breaks traffic is offered a rollback', async ({ site, signIn, inspect, until }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.cli(['service', 'apply', '-'], 'id = "platform"\nowners = ["group:platform"]\n');
  const page = await signIn('operator');
  const main = page.getByRole('main');

  await test.step('audit', async () => {
    await follow(page, 'Mesh');
    await press(page, 'Audit now');
    await expect(main).toContainText('2 errors');
    await expect(page.getByRole('row', { name: 'payments' })).toBeVisible();
    await inspect(page);
  });

  await test.step("a developer sees their own service's host", async () => {
    const theirs = await signIn('developer');
    await follow(theirs, 'Mesh');
    await expect(theirs.getByRole('main')).toContainText('missing-subset');
    await expect(theirs.getByRole('main')).not.toContainText('search/index');
    await follow(theirs, 'Hosts');
    await follow(theirs, 'ledger.payments');
    await expect(theirs.getByRole('main')).toContainText('replica');
    await inspect(theirs);
  });

  await test.step('install, and see traffic flow', async () => {
    await follow(page, 'Health');
    await expect(async () => {
      await page.reload();
      await expect(main).toContainText('Traffic flows in 2 of 2', { timeout: 200 });
    }).toPass({ timeout: 60_000 });
    await follow(page, 'Changes');
    await press(page, 'Plan the newest commit');
    await until(page, 'Nothing is changed until someone confirms it');
    await press(page, 'Apply');
    await until(page, 'traffic flows in every scenario');
  });

  await test.step('an upgrade that removes an object needs its code', async () => {
    site.commitFiles(installation(site, '1.27.0', 'tracing: 50\n'), 'Upgrade Istio');
    await follow(page, 'Changes');
    await press(page, 'Plan the newest commit');
    await until(page, 'Nothing is changed until someone confirms it');
    await fill(page, 'Destroy code', 'wrong');
    await press(page, 'Apply and remove 1 object');
    await expect(page.getByRole('alert')).toContainText('one-time code');
    await inspect(page);
    await fill(page, 'Destroy code', await page.locator('.destroy-code').innerText());
    await press(page, 'Apply and remove 1 object');
    await site.grpcEcho.stop();
  });

  await test.step('it regresses', async () => {
    await until(page, 'traffic is worse than before');
    await expect(page.getByRole('row', { name: 'grpc' })).toContainText('Regressed');
    await inspect(page);
    await press(page, 'Plan a rollback to 1.26.0');
    await until(page, 'Rollback to Istio 1.26.0');
    await follow(page, 'Changes');
    await inspect(page);
    await page.goto('/mesh/prod/health?range=15m');
    await expect(page.getByRole('row', { name: 'grpc' })).toContainText('Failing');
    await inspect(page);
  });
});

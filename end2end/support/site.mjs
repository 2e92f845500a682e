// One installation with all that it talks to: an identity provider, a Git server, Gitea, Slack, a namespace and PostgreSQL.
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Gitea } from './gitea.mjs';
import { startSlack } from './slack.mjs';
import { freePort, required, run, start, startLockhouse } from './processes.mjs';

const IDP = fileURLToPath(new URL('idp.mjs', import.meta.url));
const quoted = JSON.stringify;

function configuration(issuer, slack, forge) {
  return `
[execution]
engine_dirs = [${quoted(required('LOCKHOUSE_TEST_ENGINES'))}]
provider_mirror = ${quoted(required('LOCKHOUSE_TEST_MIRROR'))}
tofu_download_url = "${issuer}/none"
terraform_download_url = "${issuer}/none"
work_dir = "work"

[git]
poll = false

[oidc]
issuer = "${issuer}"
client_id = "lockhouse"
client_secret = "test-secret"
admin_groups = ["platform"]

[[forges]]
kind = "gitea"
url = "${forge.url}"
token = "${forge.token}"

[[targets]]
name = "prod-cluster"
kind = "kubernetes"
kubeconfig = ${quoted(required('LOCKHOUSE_TEST_KUBECONFIG_LEAST'))}
allowed_roles = ["view", "edit"]

[[channels]]
name = "security-alerts"
kind = "slack"
url = "${slack}"
events = ["break_glass"]
`;
}

export class Site {
  /** Names this journey's namespace and database objects. */
  name = `j${randomBytes(5).toString('hex')}`;
  forge = new Gitea(this.name);
  postgres = new URL(required('LOCKHOUSE_TEST_POSTGRES'));
  #folder = mkdtempSync('/tmp/lockhouse-journey.');
  #token = randomBytes(20).toString('hex');
  #programs = [];

  /** `more` is given the site, and returns more of the server's configuration. */
  async start(more) {
    const [port, idpPort, gitPort] = [await freePort(), await freePort(), await freePort()];
    this.url = `http://127.0.0.1:${port}`;
    this.repository = `git://127.0.0.1:${gitPort}/code`;
    mkdirSync(join(this.#folder, 'code'));
    this.#git('init', '--initial-branch=main');
    this.#git('config', 'receive.denyCurrentBranch', 'updateInstead');
    const config = join(this.#folder, 'lockhouse.toml');
    this.slack = await startSlack();
    this.#programs.push(this.slack);
    writeFileSync(config, configuration(`http://127.0.0.1:${idpPort}`, this.slack.url, this.forge) + (await more(this)));

    const daemon = ['--verbose', '--export-all', '--enable=receive-pack', '--listen=127.0.0.1', `--port=${gitPort}`, `--base-path=${this.#folder}`];
    this.#programs.push(await start(join(run('git', ['--exec-path']), 'git-daemon'), daemon, /Ready/));
    this.#programs.push(await start('node', [IDP, '--port', idpPort, '--callback', `${this.url}/auth/callback`], /^ready/m));
    await this.#serve(config);
    this.#kubectl('create', 'namespace', this.name);
  }

  async #serve(config) {
    const serve = ['serve', '--listen', new URL(this.url).host, '--config', config, '--data-dir', join(this.#folder, 'data')];
    this.server = await startLockhouse(serve, { LOCKHOUSE_BOOTSTRAP_TOKEN: this.#token });
    this.#programs.push(this.server);
  }

  /** Stops the server, switches to managed mode on a new PostgreSQL database, and starts it again. */
  async switchOver(plan) {
    this.query(`CREATE DATABASE ${this.name}`);
    const head = `public_url = "${this.url}"\ndatabase_url = "${new URL(this.name, this.postgres)}"\n`;
    const config = this.write('managed.toml', head + readFileSync(join(this.#folder, 'lockhouse.toml'), 'utf8'));
    await this.#programs.splice(this.#programs.indexOf(this.server), 1)[0].stop();
    this.cli(['switch-over', 'run', '-', '--config', config, '--data-dir', join(this.#folder, 'data')], plan);
    await this.#serve(config);
  }

  /** Starts a program that ends with the site. */
  async keep(starting) {
    this.#programs.push(await starting);
    return this.#programs.at(-1);
  }

  /** Writes a file beside the server's configuration, and returns its path. */
  write(name, text) {
    const path = join(this.#folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }

  async stop() {
    for (const program of this.#programs.reverse()) await program.stop();
    this.#kubectl('delete', 'namespace', this.name, '--wait=false', '--ignore-not-found');
    rmSync(this.#folder, { recursive: true, force: true });
  }

  get serviceFile() {
    return `id = "payments"
owners = ["group:payments"]

[access]
reviewers = ["group:payments-leads"]

[[access.roles]]
name = "k8s-edit"
target = "prod-cluster"
role = "edit"
scope = "${this.name}"

[operations]
namespaces = [{ target = "prod-cluster", name = "${this.name}" }]
`;
  }

  /** What lets a program act as the first admin. */
  get connection() {
    return { LOCKHOUSE_URL: this.url, LOCKHOUSE_TOKEN: this.#token };
  }

  /** The CLI, as the first admin. */
  cli(args, input) {
    const env = { PATH: process.env.PATH, ...this.connection };
    return JSON.parse(run(required('LOCKHOUSE_TEST_BINARY'), [...args, '--json'], { env, input }));
  }

  commit(code, message) {
    this.commitFiles({ 'main.tf': code }, message);
  }

  commitFiles(files, message) {
    for (const [name, text] of Object.entries(files)) this.write(join('code', name), text);
    this.#git('add', '--all');
    this.#git('commit', '--message', message);
  }

  tag(name) {
    this.#git('tag', name);
  }

  query(statement) {
    return run('psql', ['--no-psqlrc', '--tuples-only', '--no-align', '--command', statement, this.postgres.href]);
  }

  /** Makes a Deployment of two ready pods, of which one must stay up, and lets Lockhouse operate on it. */
  startPodsUnderBudget() {
    const kubectl = (line) => this.#kubectl('--namespace', this.name, ...line.split(' '));
    kubectl('create rolebinding operations --clusterrole lockhouse-operations --serviceaccount lockhouse:lockhouse');
    kubectl('create deployment worker --image example.com/none --replicas 2');
    kubectl('wait deployment/worker --for jsonpath={.status.replicas}=2');
    const ready = JSON.stringify({ status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } });
    for (const pod of this.pods()) kubectl(`patch pod ${pod} --subresource status --type merge --patch ${ready}`);
    kubectl('create pdb worker --selector app=worker --min-available 1');
    kubectl('wait pdb/worker --for jsonpath={.status.disruptionsAllowed}=1');
  }

  pods() {
    return this.#kubectl('get', 'pods', '--namespace', this.name, '--output', 'jsonpath={.items[*].metadata.name}').split(' ');
  }

  /** What `kubectl auth can-i` answers. */
  canEdit(name) {
    try {
      return this.#kubectl('auth', 'can-i', 'delete', 'pods', '--namespace', this.name, '--as', `${name}@example.com`);
    } catch (refusal) {
      return refusal.stdout.trim();
    }
  }

  #kubectl(...args) {
    return run('kubectl', ['--kubeconfig', required('LOCKHOUSE_TEST_KUBECONFIG'), ...args]);
  }

  #git(...args) {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
    const author = ['-c', 'user.name=developer', '-c', 'user.email=developer@example.com'];
    run('git', [...author, ...args], { cwd: join(this.#folder, 'code'), env });
  }
}

// Types the manual's commands into Bash, as they stand but for their placeholders.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { required } from './processes.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

function commandsOf(page) {
  const blocks = readFileSync(join(ROOT, page), 'utf8').split('```sh').slice(1);
  const lines = blocks.flatMap((block) => block.split('```')[0].replaceAll('\\\n', '').split('\n'));
  return lines.filter((line) => line.trim()).map((line) => ({ page, line: line.trim() }));
}

export class Reader {
  /** The commands that have not been typed yet. */
  left = ['README.md', ...readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)].flatMap(commandsOf);
  #site;
  #home;

  constructor(site) {
    this.#site = site;
    this.#home = dirname(site.write('home/.profile', ''));
    mkdirSync(join(this.#home, '../bin'));
    symlinkSync(resolve(required('LOCKHOUSE_TEST_BINARY')), join(this.#home, '../bin/lockhouse'));
  }

  write(name, text) {
    this.#site.write(join('home', name), text);
  }

  /** Runs the page's next command that holds `part`, and returns all that it prints. `values` replace its words. */
  async type(page, part, { status = 0, input = '', env = {}, values = {} } = {}) {
    const at = this.left.findIndex((it) => it.page.endsWith(`${page}.md`) && it.line.includes(part));
    if (at < 0) throw new Error(`${page} has no further command with "${part}"`);
    let [{ line }] = this.left.splice(at, 1);
    line = line.replaceAll(/https:\/\/(git\.example\.com|github\.com\/example)\S+/g, this.#site.repository);
    for (const [name, value] of Object.entries(values)) {
      line = line.replaceAll(new RegExp(`(?<=[ =])${name.replaceAll(/[.)]/g, '\\$&')}(?= |$)`, 'g'), value);
    }
    const own = { ...this.#site.connection, HOME: this.#home, PATH: `${this.#home}/../bin:${process.env.PATH}`, NO_PROXY: '*' };
    const bash = spawn('bash', ['-c', line], { cwd: this.#home, env: { ...own, ...env }, timeout: 90_000 });
    let printed = '';
    for (const stream of [bash.stdout, bash.stderr]) stream.on('data', (text) => (printed += text));
    // A command that reads nothing may have ended already.
    bash.stdin.on('error', () => {}).end(input);
    const [ended] = await once(bash, 'close');
    if (ended !== status) throw new Error(`${page}: ${line}\nended with ${ended}:\n${printed}`);
    return printed;
  }

  /** Runs the page's remaining commands, which must all succeed. */
  async finish(page, options) {
    while (this.left.some((it) => it.page.endsWith(`/${page}.md`))) await this.type(`/${page}`, '', options);
  }
}

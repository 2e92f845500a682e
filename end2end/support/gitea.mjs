// One repository on the rig's Gitea.
import { expect } from '@playwright/test';
import { required } from './processes.mjs';

export class Gitea {
  url = required('LOCKHOUSE_TEST_GITEA');
  token = required('LOCKHOUSE_TEST_GITEA_TOKEN');

  constructor(name) {
    this.name = name;
    this.repository = `${this.url}/bot/${name}.git`;
  }

  async create(files) {
    await this.#json('POST', '/user/repos', { name: this.name, private: true, auto_init: true, default_branch: 'main' });
    await this.#commit('create', files, {});
  }

  /** Opens a pull request that changes these files, and returns its number. */
  async propose(title, files) {
    await this.#commit('update', files, { new_branch: 'change', message: title });
    return (await this.#json('POST', this.#path('/pulls'), { head: 'change', base: 'main', title })).number;
  }

  async description(pull) {
    return (await this.#json('GET', this.#path(`/pulls/${pull}`))).body;
  }

  /** Gitea refuses while it still checks for conflicts. */
  async merge(pull) {
    await expect(() => this.#send('POST', this.#path(`/pulls/${pull}/merge`), { Do: 'merge' })).toPass();
  }

  async #commit(operation, texts, more) {
    const files = [];
    for (const [path, text] of Object.entries(texts)) {
      const before = operation === 'update' ? await this.#json('GET', this.#path(`/contents/${path}`)) : {};
      files.push({ operation, path, sha: before.sha, content: Buffer.from(text).toString('base64') });
    }
    await this.#json('POST', this.#path('/contents'), { files, ...more });
  }

  #path(tail) {
    return `/repos/bot/${this.name}${tail}`;
  }

  async #json(method, path, body) {
    return (await this.#send(method, path, body)).json();
  }

  async #send(method, path, body) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response;
  }
}

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const VERIFIER = 'known-only-to-the-command-that-asked-for-the-code';

/** Listens as `login` does, on the first of its ports that is free. */
async function listenAsTheCli() {
  for (let port = 10000; port <= 10010; port++) {
    const server = createServer((_, response) => response.end('You can close this page.')).listen(port, 'localhost');
    if (await once(server, 'listening').catch(() => false)) return { server, back: `http://localhost:${port}/login` };
  }
  throw new Error('The ports from 10000 to 10010 are all in use.');
}

test('a person signs a CLI in, stores state with it, and frees its lock', async ({ site, signIn, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  const page = await signIn('developer');

  const token = await test.step('agree to give the CLI a token', async () => {
    const { server, back } = await listenAsTheCli();
    const challenge = createHash('sha256').update(VERIFIER).digest('base64url');
    const request = { client_id: 'terraform-cli', response_type: 'code', redirect_uri: back, state: 's' };
    await page.goto(`/oauth/authorize?${new URLSearchParams({ ...request, code_challenge: challenge, code_challenge_method: 'S256' })}`);
    await inspect(page);
    await press(page, 'Give it a token');
    await page.waitForURL(`${back}?**`);
    server.close();
    const code = new URL(page.url()).searchParams.get('code');
    const body = new URLSearchParams({ grant_type: 'authorization_code', code, code_verifier: VERIFIER, redirect_uri: back });
    return (await (await fetch(`${site.url}/oauth/token`, { method: 'POST', body })).json()).access_token;
  });
  const headers = { authorization: `Bearer ${token}` };

  await test.step('make a workspace that only stores state', async () => {
    await page.goto('/workspaces/new');
    await fill(page, 'Name', 'dns');
    await page.getByLabel('Only store state').check();
    await press(page, 'Create workspace');
    await expect(page.getByRole('main')).toContainText(`${site.url}/tfstate/dns`);
    await inspect(page);
  });

  await test.step('force the lock of a command that died', async () => {
    expect((await fetch(`${site.url}/tfstate/dns`, { method: 'LOCK', headers, body: '{"ID": "died"}' })).status).toBe(200);
    await page.reload();
    await follow(page, 'See the lock');
    await inspect(page);
    await press(page, 'Force unlock');
    await expect(page.getByRole('main')).toContainText('Unlocked the state.');
  });

  await test.step('see that the operator manages a workspace', async () => {
    const settings = { managed_by: { namespace: 'preprod', name: 'greetings', uid: '1' }, tags: ['queue', 'tier=2'] };
    const body = JSON.stringify({ name: 'preprod-greetings', service: 'payments', settings });
    expect((await fetch(`${site.url}/api/v1/workspaces`, { method: 'POST', headers, body })).status).toBe(201);
    await page.goto('/workspaces');
    await expect(page.getByRole('row', { name: 'preprod-greetings' })).toContainText('Kubernetes');
    await follow(page, 'preprod-greetings');
    await expect(page.getByRole('main')).toContainText('Managed from Kubernetes, by the Workspace resource preprod/greetings');
    await inspect(page);
  });
});

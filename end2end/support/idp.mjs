// An independent OpenID Connect provider for one test. See docs/testing.md.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import Provider from 'oidc-provider';

const USAGE = 'usage: node idp.mjs --port PORT --callback URL [--groups-in-userinfo]';
const HOUR = 3600;
const GROUPS = new Map([
  ['developer', ['payments']],
  ['reviewer', ['payments', 'payments-leads']],
  ['admin', ['platform']],
  ['operator', ['platform']],
  ['outsider', ['search']],
]);

const LOGIN_FORM = `<form method="post">
<input type="hidden" name="prompt" value="login">
<p><label>Name <input name="login" required autofocus></label></p>
<p><label>Password <input name="password" type="password"></label></p>
<button>Sign-in</button>
</form>`;
const CONSENT_FORM = `<form method="post">
<input type="hidden" name="prompt" value="consent">
<button>Continue</button>
</form>`;

function fail(message) {
  console.error(`error: ${message}\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  const { values } = parseArgs({
    options: {
      port: { type: 'string' },
      callback: { type: 'string', multiple: true },
      'groups-in-userinfo': { type: 'boolean' },
    },
  });
  const port = Number(values.port);
  if (!Number.isInteger(port) || port < 1 || port > 65535) throw new Error('--port needs a number from 1 to 65535');
  if (!values.callback?.every((url) => URL.canParse(url))) throw new Error('--callback needs a URL');
  return { port, callbacks: values.callback, groupsInUserinfo: values['groups-in-userinfo'] };
}

function freshSigningKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid: randomUUID(), use: 'sig', alg: 'RS256' };
}

function account(name, groupsInUserinfo) {
  return {
    accountId: name,
    claims: (use) => ({
      sub: name,
      preferred_username: name,
      email: `${name}@example.com`,
      email_verified: name !== 'unverified',
      ...(groupsInUserinfo && use === 'id_token' ? {} : { groups: GROUPS.get(name) ?? [] }),
    }),
  };
}

// The library's own pages link a web font, so each of them is replaced or turned off.
function createProvider({ port, callbacks, groupsInUserinfo }) {
  return new Provider(`http://127.0.0.1:${port}`, {
    clients: [{ client_id: 'lockhouse', client_secret: 'test-secret', redirect_uris: callbacks }],
    claims: {
      openid: ['sub'],
      profile: ['preferred_username'],
      email: ['email', 'email_verified'],
      groups: ['groups'],
    },
    conformIdTokenClaims: false,
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
    findAccount: (_context, name) => account(name, groupsInUserinfo),
    jwks: { keys: [freshSigningKey()] },
    pkce: { required: () => true },
    renderError(context, problem) {
      context.type = 'text';
      context.body = `${problem.error}: ${problem.error_description}`;
    },
    ttl: { AccessToken: HOUR, Grant: HOUR, IdToken: HOUR, Interaction: HOUR, Session: HOUR },
  });
}

function sendPage(response, title, form) {
  response.writeHead(200, {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': "default-src 'none'",
  });
  response.end(`<!doctype html><html lang="en"><title>${title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<main><h1>${title}</h1>${form}</main></html>`);
}

async function login(provider, request, response) {
  const name = request.method === 'POST' && new URLSearchParams(await text(request)).get('login');
  if (!name) return sendPage(response, 'Test identity provider', LOGIN_FORM);
  return provider.interactionFinished(request, response, { login: { accountId: name } });
}

async function consent(provider, request, response, { session, params }) {
  if (request.method !== 'POST') return sendPage(response, 'Share your account with Lockhouse', CONSENT_FORM);
  const grant = new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
}

async function interact(provider, request, response) {
  try {
    const details = await provider.interactionDetails(request, response);
    await (details.prompt.name === 'login' ? login : consent)(provider, request, response, details);
  } catch (error) {
    response.writeHead(error.statusCode ?? 500, { 'content-type': 'text/plain' });
    response.end(error.error_description ?? error.message);
  }
}

let options;
try {
  options = readOptions();
} catch (error) {
  fail(error.message);
}

// Standard output carries only "ready"; the library writes its notices with console.info.
console.info = console.error;
const provider = createProvider(options);
const protocol = provider.callback();
createServer((request, response) =>
  request.url.startsWith('/interaction/') ? interact(provider, request, response) : protocol(request, response),
)
  .on('error', (error) => fail(error.message))
  .listen(options.port, '127.0.0.1', () => console.log('ready'));

// A test that dies closes the pipe, so no provider is left behind.
process.stdin.on('end', () => process.exit(0)).resume();

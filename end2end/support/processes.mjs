// Starts and stops the programs of one journey.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';

export function required(name) {
  if (!process.env[name]) throw new Error(`${name} is not set. Run scripts/test, or see docs/testing.md.`);
  return process.env[name];
}

export function run(program, args, options = {}) {
  return execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', ...options }).trim();
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Resolves once the program has printed something that matches `ready`. */
export function start(program, args, ready, env = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const ended = once(child, 'exit');
  let output = '';
  const stop = async () => {
    child.kill();
    await ended;
  };
  return new Promise((resolve, reject) => {
    const read = (text) => {
      output += text;
      const match = output.match(ready);
      if (match) resolve({ match, stop, output: () => output });
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    ended.then(() => reject(new Error(`${program} ended:\n${output}`)), reject);
  });
}

export function startLockhouse(args, env) {
  return start(required('LOCKHOUSE_TEST_BINARY'), args, /listening on (\S+)\n/, env);
}

// Stands in for one of Slack's incoming webhooks.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export async function startSlack() {
  const messages = [];
  const server = createServer(async (request, response) => {
    messages.push(await json(request));
    response.end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/hook`, messages, stop: () => once(server.close(), 'close') };
}

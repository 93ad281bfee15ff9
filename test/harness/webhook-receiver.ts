import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { until } from './processes.js';

export interface WebhookCall {
  path: string;
  headers: Record<string, string>;
  body: string;
}

/** A real HTTP server on loopback. It answers 204 on any path that has no answer of its own. */
export async function startWebhookReceiver() {
  const received: WebhookCall[] = [];
  const answers = new Map<string, (response: ServerResponse) => unknown>();
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const path = request.url!;
      received.push({ path, headers: request.headers as Record<string, string>, body });
      (answers.get(path) ?? (() => response.writeHead(204).end()))(response);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const to = (path: string) => received.filter((call) => call.path === path);
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    answers,
    to,
    async nth(path: string, count: number) {
      await until(() => to(path).length >= count);
      return to(path)[count - 1]!;
    },
    close: () => server.close().closeAllConnections(),
  };
}

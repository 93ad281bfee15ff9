import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { until } from './processes.js';

export type UploadGate = Awaited<ReturnType<typeof startUploadGate>>;

/** A proxy in front of a test's S3 server that can hold agents' uploads, and so stop a run at a known point. */
export async function startUploadGate(endpoint: string) {
  let allowance = Infinity;
  let passing = 0;
  let full = false;
  const held: (() => void)[] = [];

  const server = createServer((incoming, outgoing) => {
    const url = new URL(incoming.url!, endpoint);
    const isUpload = incoming.method === 'PUT' && url.searchParams.has('X-Amz-Signature');
    const forward = () => {
      if (outgoing.destroyed) return;
      if (isUpload && full) return void incoming.resume().on('end', () => outgoing.writeHead(507).end());
      const onward = request(url, { method: incoming.method, headers: incoming.headers }, (answer) => {
        answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers));
      });
      if (isUpload) passing++;
      onward.on('error', () => outgoing.destroy());
      onward.on('close', () => isUpload && passing--);
      outgoing.on('close', () => outgoing.writableFinished || onward.destroy());
      incoming.pipe(onward);
    };
    if (isUpload && allowance-- <= 0) held.push(forward);
    else forward();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Lets `count` more packs through. Resolves once they are stored and the next one is waiting. */
    async holdAfter(count: number) {
      allowance = count;
      await until(() => held.length > 0 && passing === 0);
    },
    /** Answers uploads, those that wait too, as a full MinIO does. */
    fill() {
      allowance = Infinity;
      full = true;
      for (const forward of held.splice(0)) forward();
    },
    /** Lets new uploads through. Those that wait go on too, unless they are dropped. */
    open({ drop = false } = {}) {
      allowance = Infinity;
      full = false;
      for (const forward of held.splice(0)) if (!drop) forward();
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

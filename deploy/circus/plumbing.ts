import { createHash, timingSafeEqual } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}.`);
  return value;
}

export function load<Content>(path: string, first: Content): Content {
  return existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as Content) : first;
}

/** By rename, so that a backup always finds one whole version. */
export function save(path: string, content: unknown): void {
  writeFileSync(`${path}.tmp`, JSON.stringify(content));
  renameSync(`${path}.tmp`, path);
}

export function readToken(path: string): string {
  return readFileSync(path, 'utf8').trim();
}

export function carriesToken(request: IncomingMessage, tokenFile: string): boolean {
  const [given, wanted] = [request.headers.authorization ?? '', `Bearer ${readToken(tokenFile)}`].map(
    (text) => createHash('sha256').update(text).digest(),
  );
  return timingSafeEqual(given!, wanted!);
}

export function listen(defaultPort: number, listener: RequestListener): void {
  const server = createServer(listener);
  server.listen(Number(process.env.PORT ?? defaultPort), process.env.HOST ?? '127.0.0.1', () =>
    console.log(`Listening on port ${(server.address() as AddressInfo).port}`),
  );
}

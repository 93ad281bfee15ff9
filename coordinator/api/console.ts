import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';

const FOLDER = join(dirname(createRequire(import.meta.url).resolve('#package')), 'dist', 'console');

/** The nonce is for the style sheets that React Aria adds for touch screens. Scripts get none. */
function policyWith(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

/** Serves the built console: its assets, and its one page at every path that is not the API's. */
export function serveConsole(app: FastifyInstance): void {
  void app.register(fastifyStatic, {
    root: join(FOLDER, 'assets'),
    prefix: '/assets/',
    // An asset's name holds a hash of its content.
    immutable: true,
    maxAge: '1y',
  });
  app.get('/*', async (request, reply) => {
    if (/^\/api(\/|\?|$)/.test(request.url)) return reply.callNotFound();
    const nonce = randomBytes(16).toString('base64');
    const page = await readFile(join(FOLDER, 'index.html'), 'utf8');
    return reply
      .type('text/html; charset=utf-8')
      .headers({
        'content-security-policy': policyWith(nonce),
        'cross-origin-opener-policy': 'same-origin',
        'referrer-policy': 'same-origin',
      })
      .send(page.replaceAll('CSP_NONCE', nonce));
  });
}

import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { createRequire } from 'node:module';

let page: { html: string; policy: string } | undefined;

/** The Backups page is one document that loads nothing else, so it works wherever it is mounted. */
export function sendPage(response: ServerResponse): void {
  page ??= assemble();
  response.writeHead(200, {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': page.policy,
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  });
  response.end(page.html);
}

function assemble(): NonNullable<typeof page> {
  const read = (name: string): string =>
    readFileSync(createRequire(import.meta.url).resolve(`#backups-page/${name}`), 'utf8');
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const [style, script] = [read('backups.css'), read('backups.js')];
  return {
    html: read('backups.html').replace(
      '</head>',
      () => `<style>${style}</style><script type="module">${script}</script></head>`,
    ),
    policy: `default-src 'none'; style-src ${hash(style)}; script-src ${hash(script)}; connect-src 'self'; img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'`,
  };
}

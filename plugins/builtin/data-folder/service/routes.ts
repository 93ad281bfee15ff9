import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { describeIssues, KIB, z } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { settingsSchema } from './config.js';
import { sendPage } from './page.js';
import { describe } from './runs.js';
import type { BackupService } from './service.js';
import { isHealthy } from './status.js';

export const PAGE_PATH = '/admin/backups';
const MAX_BODY_BYTES = 16 * KIB;

const STATUS_OF_CODE: Record<string, number> = {
  command_invalid: 400,
  settings_invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  method_not_allowed: 405,
  backup_off: 409,
  backup_running: 409,
};

const commandSchema = z.discriminatedUnion('command', [
  z.strictObject({ command: z.literal('run') }),
  z.strictObject({ command: z.literal('settings'), settings: settingsSchema.partial() }),
]);

/** Who is an admin: whoever has the token, or whoever the application's own sessions say. */
export type Access<Request> =
  { adminToken: string } | { isAdmin: (request: Request) => boolean | Promise<boolean> };

/** Fits `http.createServer` and Express's `app.use`. Without `next`, other routes get a 404. */
export type Handler<Request> = (request: Request, response: ServerResponse, next?: () => void) => void;

export function routesOf<Request extends IncomingMessage>(
  service: BackupService,
  access: Access<Request>,
): Handler<Request> {
  if (!('isAdmin' in access) && !access.adminToken) throw errors.admin_token_missing();

  async function requireAdmin(request: Request): Promise<void> {
    if (!('isAdmin' in access)) {
      if (!hasToken(request, access.adminToken)) throw errors.unauthorized();
    } else if (!(await access.isAdmin(request))) throw errors.forbidden();
  }

  const routes: Record<string, (request: Request, response: ServerResponse) => Promise<void>> = {
    async [`GET ${PAGE_PATH}`](request, response) {
      // A browser cannot send a token for a page. The page holds no data, and asks for it.
      if ('isAdmin' in access) await requireAdmin(request);
      sendPage(response);
    },
    async 'GET /api/admin/backup'(request, response) {
      await requireAdmin(request);
      sendJson(response, 200, await service.status());
    },
    async 'POST /api/admin/backup'(request, response) {
      await requireAdmin(request);
      const command = await readCommand(request, { mustBeTyped: 'isAdmin' in access });
      if (command.command === 'run') await service.begin('manual');
      else await service.changeSettings(command.settings);
      sendJson(response, command.command === 'run' ? 202 : 200, await service.status());
    },
    async 'GET /api/admin/health'(request, response) {
      await requireAdmin(request);
      const backup = await service.status();
      sendJson(response, 200, { ok: isHealthy(backup), backup });
    },
    // For monitors, which have no token. So it gives one word, and no error's text.
    async 'GET /health/backup'(_, response) {
      const status = await service.status().catch(() => undefined);
      sendJson(response, status && isHealthy(status) ? 200 : 503, { health: status?.health ?? 'failed' });
    },
  };

  return (request, response, next = () => sendNotFound(response)) => {
    const { method = '', url = '' } = request;
    const path = url.split('?', 1)[0];
    if (!Object.hasOwn(routes, `GET ${path}`)) return next();
    const route = routes[`${method === 'HEAD' ? 'GET' : method} ${path}`];
    const answered = route?.(request, response) ?? Promise.reject(errors.method_not_allowed(method));
    answered.catch((failure: unknown) => {
      const error = describe(failure);
      // What the application's own `isAdmin` threw is not for a stranger to read.
      if (error.code === 'unexpected') error.message = 'The request could not be answered.';
      sendJson(response, STATUS_OF_CODE[error.code] ?? 500, { error });
    });
  };
}

function hasToken({ headers }: IncomingMessage, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(
    digest(/^Bearer (.*)$/i.exec(headers.authorization ?? '')?.[1] ?? ''),
    digest(token),
  );
}

async function readCommand(
  request: IncomingMessage & { body?: unknown },
  { mustBeTyped }: { mustBeTyped: boolean },
): Promise<z.infer<typeof commandSchema>> {
  // Another site's form can send an admin's cookies, but not this type.
  if (mustBeTyped && !/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? ''))
    throw errors.command_invalid('its Content-Type must be application/json');
  // A body parser that runs before us has taken the stream.
  const parsed = commandSchema.safeParse(request.readableEnded ? request.body : await readJson(request));
  if (!parsed.success) throw errors.command_invalid(describeIssues(parsed.error));
  return parsed.data;
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  let body = '';
  for await (const piece of request) if (body.length <= MAX_BODY_BYTES) body += String(piece);
  if (body.length > MAX_BODY_BYTES)
    throw errors.command_invalid(`it is larger than ${MAX_BODY_BYTES / KIB} KiB`);
  try {
    return JSON.parse(body);
  } catch {
    throw errors.command_invalid('it is not JSON');
  }
}

function sendNotFound(response: ServerResponse): void {
  sendJson(response, 404, { error: { code: 'not_found', message: 'There is no such route.' } });
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  if (!response.headersSent)
    response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store' });
  response.end(JSON.stringify(body));
}

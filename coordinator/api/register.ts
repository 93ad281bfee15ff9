import contentDisposition from 'content-disposition';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { FailedAttempts } from '../access/failed-attempts.js';
import type { Authenticator, Principal, Scope } from '../access/principal.js';
import { errors } from '../errors.js';
import { getTenant } from '../fleet/tenants.js';
import { MAX_FAILED_ATTEMPTS } from '../margins.js';
import type { Services } from '../services.js';
import { identify, requireAccess } from './admit.js';
import { auditRefusal, handleAudited, isAudited } from './audited.js';
import { browserOf } from './cookies.js';
import { requireOwnPage } from './cross-site.js';
import { MAX_BODY_BYTES } from './failures.js';
import { longAnswer } from './long-answer.js';
import { Download, Reply, type Declaration, type OpenRoute, type Route, type Upload } from './route.js';

/** Unknown parameters are refused: a misspelt `tenant` would otherwise widen a request to the whole fleet. */
export function queryOf(route: Declaration): z.ZodObject {
  if (route.permission === null) return z.strictObject({});
  const tenant = z.string().optional().describe("A customer's id, to confine the request to");
  return z.strictObject({ tenant, ...route.query?.shape });
}

/** Serves a route. This is the only way to a handler, so none escapes the access check or the audit log. */
export function register(
  app: FastifyInstance,
  route: Route,
  services: Services,
  authenticate: Authenticator,
): void {
  const { method, path, status = 200 } = route;
  const principals = new WeakMap<FastifyRequest, Principal>();
  const refusals = new FailedAttempts(services.clock);
  const response = { ...route.otherResults, ...(!route.produces && { [status]: route.result }) };
  const takesJson = route.body && !route.consumes;

  // A context of its own, so that one route's way of reading bodies reaches no other.
  void app.register((context, _options, done) => {
    if (route.consumes) acceptAnyBytes(context);
    context.route<{ Params: Record<string, string>; Querystring: { tenant?: string } }>({
      method,
      url: path,
      bodyLimit: route.maxBodyBytes ?? MAX_BODY_BYTES,
      schema: { querystring: queryOf(route), response, ...(takesJson && { body: route.body }) },
      // Before the body is read, so that a stranger costs nothing and learns nothing.
      onRequest: async (request, reply) => {
        const { ip: address, params } = request;
        const browser = browserOf(request, reply, services.publicUrl);
        const principal = await identify(services, authenticate, request, browser);
        try {
          requireAccess(principal, route);
        } catch (refusal) {
          // Within a limit, or a token that may change nothing could still fill the database.
          if (isAudited(route) && refusals.add(principal.id) <= MAX_FAILED_ATTEMPTS) {
            await auditRefusal(services, route, { principal, id: params.id ?? '', address }, refusal);
          }
          throw refusal;
        }
        principals.set(request, principal);
      },
      handler: async (request, reply) => {
        const { params, query } = request;
        const principal = principals.get(request);
        if (!principal) throw errors.unauthorized();
        const closed = new AbortController();
        reply.raw.once('close', () => closed.abort());
        const asked = {
          principal,
          browser: browserOf(request, reply, services.publicUrl),
          scope: await narrow(services, principal, query.tenant),
          id: params.id ?? '',
          params,
          query,
          body: route.consumes ? uploadOf(request) : route.body && request.body,
          signal: closed.signal,
        };
        const result = isAudited(route)
          ? await handleAudited(services, route, asked, request.ip)
          : await route.handle(services, asked);
        if (result instanceof Download) {
          result.content.on('error', (err) => services.log.warn({ err, path }, 'A download was cut short'));
        }
        return send(reply.code(status), route, result);
      },
    });
    done();
  });
}

export function registerOpen(app: FastifyInstance, route: OpenRoute, services: Services): void {
  const { method, path: url, maxBodyBytes: bodyLimit, body, result } = route;
  app.route({
    method,
    url,
    bodyLimit,
    schema: { querystring: queryOf(route), response: { 200: result }, ...(body && { body }) },
    onRequest: (request) => Promise.resolve(requireOwnPage(request, services.publicUrl)),
    handler: (request, reply) =>
      route.handle(services, { browser: browserOf(request, reply, services.publicUrl), body: request.body }),
  });
}

async function narrow(services: Services, principal: Principal, tenant?: string): Promise<Scope> {
  if (tenant === undefined) return principal.scope;
  return { tenant_id: (await getTenant(services, principal.scope, tenant))._id };
}

function acceptAnyBytes(context: FastifyInstance): void {
  context.removeAllContentTypeParsers();
  context.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));
}

function uploadOf({ headers, body }: FastifyRequest): Upload {
  return { mediaType: headers['content-type'] ?? '', bytes: Buffer.isBuffer(body) ? body : Buffer.alloc(0) };
}

function send(reply: FastifyReply, route: Route, result: unknown): FastifyReply {
  if (result instanceof Reply) return reply.code(result.status).send(result.body);
  if (!(result instanceof Download)) {
    const slices = longAnswer(route.result, result);
    return slices ? reply.type('application/json; charset=utf-8').send(slices) : reply.send(result);
  }
  const { mediaType, filename, bytes } = result.about;
  if (bytes !== undefined) void reply.header('content-length', bytes);
  // Always an attachment: a browser must not run a backed-up page as one of ours.
  return reply
    .type(mediaType)
    .header('content-disposition', contentDisposition(filename))
    .send(result.content);
}

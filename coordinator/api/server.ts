import { fastify, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Authenticator, Principal, Scope } from '../access/principal.js';
import { errors } from '../errors.js';
import { getTenant } from '../fleet/tenants.js';
import type { Services } from '../services.js';
import type { Settings } from '../settings.js';
import type { Teardown } from '../teardown.js';
import { MAX_BODY_BYTES, replyFor } from './failures.js';
import type { Route } from './route.js';
import { agentRoutes } from './routes/agents.js';
import { deviceRoutes } from './routes/devices.js';
import { jobRoutes } from './routes/jobs.js';
import { snapshotRoutes } from './routes/snapshots.js';
import { tenantRoutes } from './routes/tenants.js';

export const ROUTES: Route[] = [
  ...tenantRoutes,
  ...deviceRoutes,
  ...agentRoutes,
  ...jobRoutes,
  ...snapshotRoutes,
];

/** Opens the admin API's port. */
export async function startApi(
  services: Services,
  { host, port }: Settings['http'],
  authenticate: Authenticator,
  teardown: Teardown,
): Promise<void> {
  const fail = (error: unknown, _request: FastifyRequest, reply: FastifyReply): void => {
    const { status, ...body } = replyFor(error, services.log);
    if (status === 401) void reply.header('www-authenticate', 'Bearer');
    void reply.code(status).send(body);
  };
  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: MINUTE,
    forceCloseConnections: true,
    frameworkErrors: fail,
  });
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler).setErrorHandler(fail);
  app.setNotFoundHandler((request, reply) => fail(errors.not_found('route'), request, reply));
  acceptEmptyJson(app);

  app.get('/healthz', async () => {
    await services.db.singletons.findOne({ _id: 'schema_version' }, { timeoutMS: 2 * SECOND }).catch(() => {
      throw errors.database_unavailable();
    });
    return { status: 'ok' };
  });
  for (const route of ROUTES) register(app, route, services, authenticate);

  teardown.add(() => app.close());
  await app.listen({ host, port }).catch((error: unknown) => {
    throw errors.port_unusable('BKP_HTTP_PORT', port, messageOf(error));
  });
}

function register(app: FastifyInstance, route: Route, services: Services, authenticate: Authenticator): void {
  const { method, path, status = 200 } = route;
  const principals = new WeakMap<FastifyRequest, Principal>();
  // Unknown parameters are refused: a misspelt `tenant` would otherwise widen a request to the whole fleet.
  const querystring = z.strictObject({ tenant: z.string().optional(), ...route.query?.shape });

  app.route<{ Params: { id?: string }; Querystring: { tenant?: string } }>({
    method,
    url: path,
    schema: { querystring, response: { [status]: route.result }, ...(route.body && { body: route.body }) },
    // Before the body is read, so that a stranger costs nothing and learns nothing.
    onRequest: async (request, reply) => {
      void reply.header('cache-control', 'no-store');
      principals.set(request, await authorize(request, route, authenticate));
    },
    handler: async (request, reply) => {
      const { params, query, body } = request;
      const scope = await narrow(services, principals.get(request), query.tenant);
      const result = await route.handle(services, { scope, id: params.id ?? '', query, body });
      return reply.code(status).send(result);
    },
  });
}

async function authorize(
  request: FastifyRequest,
  route: Route,
  authenticate: Authenticator,
): Promise<Principal> {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  const principal = token === undefined ? undefined : await authenticate(token);
  if (!principal) throw errors.unauthorized();
  const outOfReach = route.reach === 'platform' && principal.scope.tenant_id !== undefined;
  if (outOfReach || !principal.permissions.includes(route.permission)) {
    throw errors.permission_missing(route.permission);
  }
  return principal;
}

async function narrow(services: Services, principal: Principal | undefined, tenant?: string): Promise<Scope> {
  if (!principal) throw errors.unauthorized();
  if (tenant === undefined) return principal.scope;
  return { tenant_id: (await getTenant(services, principal.scope, tenant))._id };
}

/** Clients often send a JSON content type on every request, also on those that have no body. */
function acceptEmptyJson(app: FastifyInstance): void {
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) => {
    if (body === '') done(null, undefined);
    else void parseJson(request, body, done);
  });
}

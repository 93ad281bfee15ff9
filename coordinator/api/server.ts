import { fastify, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Authenticator } from '../access/principal.js';
import { pingDatabase } from '../database/pulse.js';
import { errors } from '../errors.js';
import { FAILED_ATTEMPTS_WINDOW } from '../margins.js';
import { repeat } from '../repeat.js';
import type { Services } from '../services.js';
import type { Settings } from '../settings.js';
import type { Teardown } from '../teardown.js';
import { readCertificate } from './certificate.js';
import { serveConsole } from './console.js';
import { MAX_BODY_BYTES, describeFailure } from './failures.js';
import { openApiDocument } from './openapi.js';
import { register, registerOpen } from './register.js';
import type { OpenRoute, Route } from './route.js';
import { accountRoutes } from './routes/account.js';
import { acknowledgementRoutes } from './routes/acknowledgements.js';
import { agentRoutes } from './routes/agents.js';
import { alertRoutes } from './routes/alerts.js';
import { anomalyRoutes } from './routes/anomalies.js';
import { attentionRoutes } from './routes/attention.js';
import { auditRoutes } from './routes/audit.js';
import { browsingRoutes } from './routes/browsing.js';
import { channelRoutes } from './routes/channels.js';
import { deliveryRoutes } from './routes/deliveries.js';
import { deviceQuotaRoutes } from './routes/device-quota.js';
import { deviceRoutes } from './routes/devices.js';
import { enrollmentRoutes } from './routes/enrollments.js';
import { historyRoutes } from './routes/history.js';
import { jobRoutes } from './routes/jobs.js';
import { peopleRoutes } from './routes/people.js';
import { mailServerRoutes } from './routes/mail-server.js';
import { mailingRoutes } from './routes/mailings.js';
import { pluginRoutes } from './routes/plugins.js';
import { profileRoutes } from './routes/profiles.js';
import { replacementRoutes } from './routes/replacement.js';
import { recoveryRoutes } from './routes/recovery.js';
import { reportRoutes } from './routes/reports.js';
import { retentionRoutes } from './routes/retention.js';
import { retirementRoutes } from './routes/retirement.js';
import { scheduleRoutes } from './routes/schedules.js';
import { settingsRoutes } from './routes/settings.js';
import { signInRoutes } from './routes/sign-in.js';
import { snapshotRoutes } from './routes/snapshots.js';
import { storageRoutes } from './routes/storage.js';
import { storageEstimateRoutes } from './routes/storage-estimates.js';
import { storageGrowthRoutes } from './routes/storage-growth.js';
import { storageUsageRoutes } from './routes/storage-usage.js';
import { tenantRoutes } from './routes/tenants.js';
import { tokenRoutes } from './routes/tokens.js';
import { transferRoutes } from './routes/transfer.js';
import { verificationRoutes } from './routes/verification.js';

export const ROUTES: (Route | OpenRoute)[] = [
  ...signInRoutes,
  ...accountRoutes,
  ...peopleRoutes,
  ...tokenRoutes,
  ...transferRoutes,
  ...enrollmentRoutes,
  ...auditRoutes,
  ...tenantRoutes,
  ...settingsRoutes,
  ...recoveryRoutes,
  ...profileRoutes,
  ...deviceRoutes,
  ...deviceQuotaRoutes,
  ...acknowledgementRoutes,
  ...scheduleRoutes,
  ...agentRoutes,
  ...jobRoutes,
  ...historyRoutes,
  ...pluginRoutes,
  ...snapshotRoutes,
  ...browsingRoutes,
  ...retentionRoutes,
  ...anomalyRoutes,
  ...attentionRoutes,
  ...alertRoutes,
  ...channelRoutes,
  ...mailServerRoutes,
  ...deliveryRoutes,
  ...reportRoutes,
  ...mailingRoutes,
  ...verificationRoutes,
  ...replacementRoutes,
  ...retirementRoutes,
  ...storageRoutes,
  ...storageUsageRoutes,
  ...storageEstimateRoutes,
  ...storageGrowthRoutes,
];

/** Opens the admin API's port. */
export async function startApi(
  services: Services,
  { host, port, trustedProxies, tls }: Settings['http'],
  authenticate: Authenticator,
  teardown: Teardown,
): Promise<void> {
  const fail = (error: unknown, request: FastifyRequest, reply: FastifyReply): void => {
    const { status, ...body } = describeFailure(error, request.routeOptions.bodyLimit);
    if (status >= 500) services.log.error({ err: error }, 'A request failed');
    if (status === 401) void reply.header('www-authenticate', 'Bearer');
    if (body.error.code === 'too_many_attempts')
      void reply.header('retry-after', FAILED_ATTEMPTS_WINDOW / SECOND);
    void reply.code(status).type('application/json').removeHeader('content-disposition').send(body);
  };
  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: MINUTE,
    forceCloseConnections: true,
    https: tls ? await readCertificate(tls) : null,
    trustProxy: trustedProxies,
    frameworkErrors: fail,
  });
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler).setErrorHandler(fail);
  app.setNotFoundHandler((request, reply) => fail(errors.not_found('route'), request, reply));
  acceptEmptyJson(app);
  app.addHook('onRequest', (_request, reply, done) => {
    void reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    done();
  });

  app.get('/healthz', async () => {
    await pingDatabase(services.db).catch(() => {
      throw errors.database_unavailable();
    });
    return { status: 'ok' };
  });
  let document: object | undefined;
  app.get('/api/openapi.json', () => (document ??= openApiDocument(ROUTES)));
  for (const route of ROUTES) {
    if (route.permission === null) registerOpen(app, route, services);
    else register(app, route, services, authenticate);
  }
  serveConsole(app);

  if (tls) {
    const reload = async (): Promise<void> => app.server.setSecureContext(await readCertificate(tls));
    teardown.add(repeat('Reloading the certificate', services.timing.schedulerTick, services.log, reload));
  }
  teardown.add(() => app.close());
  await app.listen({ host, port }).catch((error: unknown) => {
    throw errors.port_unusable('BKP_HTTP_PORT', port, messageOf(error));
  });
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

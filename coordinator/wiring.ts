import { splitAddress } from '../shared/address.js';
import { HOUR, MINUTE, SECOND, type Clock } from '../shared/clock.js';
import type { Logger } from '../shared/log.js';
import { openStorage } from '../shared/storage/open.js';
import { openAuthenticator } from './access/authenticate.js';
import { openAuthority } from './access/authority.js';
import { SingleSignOn } from './access/sso.js';
import { watchFleet } from './alerts/watch.js';
import { startApi } from './api/server.js';
import { BrowsingThreads } from './browsing/threads.js';
import { censusThread } from './capacity/census-thread.js';
import { freeSpaceGauge } from './capacity/free-space.js';
import { RecentFigures } from './capacity/recent-figures.js';
import { Sampler } from './capacity/sampler.js';
import { newestSample } from './capacity/samples.js';
import type { Context } from './context.js';
import { locateDatabase, openDatabase } from './database/open.js';
import { Pulse } from './database/pulse.js';
import { Courier } from './delivery/courier.js';
import { errors } from './errors.js';
import { catchUpDevices } from './fleet/catch-up.js';
import { Heartbeats } from './fleet/heartbeats.js';
import { rosterOf } from './fleet/roster.js';
import { startGateway } from './gateway/server.js';
import { Switchboard } from './gateway/switchboard.js';
import { Admission } from './jobs/admission.js';
import { leaseReaper } from './jobs/reaper.js';
import { establishMasterKey, makeStateDir } from './keys/establish.js';
import { insistOnOneStorage } from './keys/one-storage.js';
import { Rounds } from './maintenance/rounds.js';
import { CUT_OFF_LIMIT, SWEEP_INTERVAL } from './margins.js';
import { SelfBackup } from './recovery/self-backup.js';
import { refuseIfUnrecovered } from './recovery/start-guard.js';
import { recoveryStatus } from './recovery/status.js';
import { repeat } from './repeat.js';
import { postDueReports } from './reports/mailings.js';
import { CommitPool } from './repositories/commit-pool.js';
import { Commits } from './repositories/commits.js';
import { ManagedRepositories } from './repositories/managed.js';
import { queueDueBackups } from './scheduling/scheduler.js';
import type { Services } from './services.js';
import { hostAndPort, isLoopbackUrl, type Settings } from './settings.js';
import { establishLockFloor, keepMarkerLocked } from './storage/lock-floor.js';
import { openFleetStorage } from './storage/open.js';
import { Reserve } from './storage/reserve.js';
import { noticingTampering } from './storage/tampering-record.js';
import type { Teardown } from './teardown.js';
import { limitThreadMemory } from './threads/memory-limit.js';
import { Verifier } from './verification/verifier.js';
import { whereaboutsFile } from './whereabouts.js';

export interface Surroundings {
  clock: Clock;
  log: Logger;
  /** Receives the undoing of each part as it starts. Run it to stop, also after a failed start. */
  teardown: Teardown;
}

/** Starts every part of a coordinator, in order. The admin API comes last, so its answering means ready. */
export async function startCoordinator(settings: Settings, surroundings: Surroundings): Promise<Services> {
  const { log, teardown } = surroundings;
  const services = await openServices(settings, surroundings);
  const { heartbeats, switchboard, commits } = services;

  await startGateway(services, settings.agents, teardown);
  const every = (interval: number, name: string, task: () => Promise<unknown>): void =>
    teardown.add(repeat(name, interval, log, task));
  every(settings.timing.schedulerTick, 'Scheduling', () => queueDueBackups(services));
  every(settings.timing.schedulerTick, 'Applying profiles', () => catchUpDevices(services));
  // So that no request has much to catch up on. It also records the runs that a crash left unrecorded.
  every(5 * SECOND, 'Updating the roster', () => rosterOf(services));
  every(settings.timing.schedulerTick, 'Copying the database', () => services.selfBackup.copyIfDue());
  every(SWEEP_INTERVAL, 'Dispatching', () => switchboard.sweep());
  every(MINUTE, 'Counting agents', () => switchboard.countFleet());
  every(SWEEP_INTERVAL, 'Watching the database', async () => {
    // An idle stream needs no database, so its agent would stay here and never be given a job.
    if ((await services.pulse.take()) >= CUT_OFF_LIMIT) switchboard.closeAll(errors.database_unavailable());
  });
  every(SWEEP_INTERVAL, 'Recording heartbeats', () => heartbeats.flush());
  every(SWEEP_INTERVAL, 'Ending lapsed leases', leaseReaper(services));
  every(HOUR, "Locking the fleet's marker", () => keepMarkerLocked(services, services.fleetStorage));
  every(5 * SECOND, 'Finishing commits', () => commits.finishAbandoned(5 * SECOND));
  every(SWEEP_INTERVAL, 'Maintenance', () => Promise.resolve(services.rounds.startDue()));
  const verifier = new Verifier(services, settings.storageUrl, services.masterKey);
  teardown.add(() => verifier.close());
  every(SWEEP_INTERVAL, 'Verifying', () => Promise.resolve(verifier.startDue()));
  every(10 * SECOND, 'Sampling', () => services.sampler.tick());
  every(settings.timing.schedulerTick, 'Watching for problems', () => watchFleet(services));
  every(settings.timing.schedulerTick, 'Mailing reports', () => postDueReports(services));
  every(SWEEP_INTERVAL, 'Delivering messages', () => services.courier.sendDue());

  for (const warning of (await recoveryStatus(services)).warnings) log.warn(warning);
  await startApi(services, settings.http, await openAuthenticator(services, settings), teardown);
  whereaboutsFile(settings.stateDir).write({ version: 1, url: settings.localUrl });
  const { host, port, tls } = settings.http;
  const api = `${tls ? 'https' : 'http'}://${hostAndPort(host, port)}`;
  log.info(
    {
      api,
      console: settings.publicUrl,
      agents: services.agentAddresses.join(','),
      state_dir: settings.stateDir,
    },
    'The coordinator is ready',
  );
  return services;
}

async function openServices(settings: Settings, { clock, log, teardown }: Surroundings): Promise<Services> {
  const { stateDir, storageUrl, agents, timing } = settings;
  limitThreadMemory(settings.threadMemoryBytes);
  await makeStateDir(stateDir);
  const storage = await openStorage(storageUrl);
  const mongoUrl = await locateDatabase(settings, log, teardown);
  const db = await openDatabase({ ...settings, mongoUrl }, log, teardown);
  const context: Context = { db, clock, log, timing };

  const masterKey = await establishMasterKey(context, storage, settings);
  await refuseIfUnrecovered(context, storage);
  const authority = await openAuthority(context, masterKey);
  const tls = await authority.serverIdentity(
    agents.publicHost,
    ...agents.addresses.map((address) => splitAddress(address).host),
  );
  const fleetStorage = await openFleetStorage({
    ...agents,
    url: storageUrl,
    port: agents.port + 1,
    tls,
    signingKey: masterKey.derive('storage urls'),
    clock,
    log,
  });
  teardown.add(() => fleetStorage.close());
  await establishLockFloor(context, fleetStorage, settings.firstLockFloorDays);
  if (settings.mongoUrl) await insistOnOneStorage(context, storage, teardown);

  const selfBackup = new SelfBackup(context, fleetStorage, masterKey, { mongoUrl, storageUrl, stateDir });
  teardown.add(() => selfBackup.close());
  const repositories = new ManagedRepositories(context, fleetStorage, masterKey);
  const commitPool = new CommitPool(storageUrl, masterKey, () => fleetStorage.confirmClock());
  teardown.add(() => commitPool.close());
  const sampler = new Sampler(context, noticingTampering(context, fleetStorage, censusThread(storageUrl)));
  teardown.add(() => sampler.close());
  const freeSpace = freeSpaceGauge(storageUrl, settings.storageAdmin);
  const occupied = async (): Promise<number> => (await newestSample(context, {}))?.bytes ?? 0;
  const rounds = new Rounds(context, fleetStorage, storageUrl, masterKey);
  teardown.add(() => rounds.close());
  const browsing = new BrowsingThreads(context, storageUrl, masterKey);
  teardown.add(() => browsing.close());
  const heartbeats = new Heartbeats(context);
  teardown.add(() => heartbeats.flush());
  const admission = new Admission(context);
  // A link to loopback would lead nowhere for whoever reads it.
  const consoleUrl = isLoopbackUrl(new URL(settings.publicUrl)) ? undefined : settings.publicUrl;
  const courier = new Courier({
    ...context,
    masterKey,
    consoleUrl,
    webhookNetworks: settings.webhookNetworks,
  });
  teardown.add(() => courier.close());

  return {
    ...context,
    masterKey,
    agentAddresses: agents.addresses,
    publicUrl: settings.publicUrl,
    sso: settings.sso && new SingleSignOn(context, masterKey, settings.sso, settings.publicUrl),
    authority,
    tls,
    selfBackup,
    fleetStorage,
    repositories,
    commits: new Commits(context, commitPool, (owner) => repositories.storageOf(owner)),
    sampler,
    recentFigures: new RecentFigures(context),
    freeSpace,
    reserve: new Reserve(freeSpace, occupied, settings.reserveBytes),
    rounds,
    courier,
    browsing,
    pulse: new Pulse(db),
    heartbeats,
    admission,
    switchboard: new Switchboard(context, admission),
  };
}

import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import pLimit from 'p-limit';
import { SECOND, systemClock } from '../../../shared/clock.js';
import { openAuthority } from '../../../coordinator/access/authority.js';
import { newJob } from '../../../coordinator/jobs/job.js';
import { MasterKey } from '../../../coordinator/keys/master-key.js';
import { readSettings } from '../../../coordinator/settings.js';
import { makeKey } from '../../harness/coordinator-client.js';
import { silentLog } from '../../harness/mongo.js';
import { residentBytes, until } from '../../harness/processes.js';
import { megabytes, printTable, verdict } from '../results.js';
import {
  coresUsed,
  duration,
  judged,
  LARGE,
  number,
  percent,
  ratio,
  timed,
  withFleet,
  worstLatency,
  type Fleet,
} from './bench.js';
import { Crowd } from './crowd.js';

const SETTLING = 3 * SECOND;
const WATCHING = 10 * SECOND;

/** Agents of the large fleet, which all dial within ten seconds, as they do after a restart. */
export async function benchAgents(seeds: string, count: number) {
  const { ours, queue, identities, tls } = await withFleet(seeds, LARGE, async (fleet) => {
    const { agents, ...enrolled } = await enroll(fleet, count);
    // No backup falls due until the benchmark says so.
    await fleet.db.devices.updateMany(
      { _id: { $in: agents.map(({ device_id }) => device_id) } },
      { $set: { next_due_at: null } },
    );
    await fleet.db.jobs.deleteMany({ state: 'pending' });
    const crowd = new Crowd(Number(fleet.coordinator.settings.BKP_GRPC_PORT), enrolled.identities);
    try {
      const latency = await worstLatency(fleet, arrivalOf(crowd, count));
      const ours = { ...(await watch(crowd, count, fleet.pids)), latency };
      const jobs = agents.map(({ device_id: _id, tenant_id }) =>
        newJob({ _id, tenant_id }, 'backup', new Date()),
      );
      await fleet.db.jobs.insertMany(jobs);
      const queue = await watchQueue(fleet, crowd);
      assert.equal(crowd.connected, count);
      return { ours, queue, ...enrolled };
    } finally {
      crowd.leave();
    }
  });
  const bare = await watchBareServer(tls, identities);

  const cores = ([coordinator, mongod]: number[]) => `${percent(coordinator)}, and mongod ${percent(mongod)}`;
  printTable(
    [`${number(count)} connected agents`, 'bkp', 'Bare grpc-js', 'Ratio', 'Target'],
    [
      ['Memory', megabytes(ours.memory), megabytes(bare.memory), ...judged(ours.memory, bare.memory, 1.5)],
      [
        'Share of a core',
        cores(ours.cores),
        percent(bare.cores[0]),
        '',
        verdict('at most 10%', ours.cores[0] <= 0.1),
      ],
      ['The same, with a backup waiting on each', cores(queue.cores), '', '', ''],
      [
        'All connected, when they dial together',
        duration(ours.arrival),
        duration(bare.arrival),
        ratio(ours.arrival, bare.arrival),
        '',
      ],
      ['Dialled again meanwhile', number(ours.dropped), number(bare.dropped), '', ''],
      ['Slowest API answer meanwhile', duration(ours.latency), '', '', ''],
      ['Jobs started and ended in a second', number(queue.perSecond), '', '', ''],
      ['Slowest API answer meanwhile', duration(queue.latency), '', '', ''],
    ],
  );
}

/** Gives each of `count` agents, from all over the fleet, a certificate from the fleet's own authority. */
async function enroll({ coordinator, db }: Fleet, count: number) {
  const masterKey = new MasterKey(readFileSync(join(coordinator.stateDir, 'master.key'), 'utf8').trim());
  const context = { db, clock: systemClock, log: silentLog, timing: readSettings({}).timing };
  const authority = await openAuthority(context, masterKey);
  const { publicKey, privateKey: key } = makeKey();
  const agents = await db.agents.find({ revoked: false }, { limit: count }).toArray();
  const certificates = await pLimit(8).map(agents, ({ _id }) => authority.certifyAgent(_id, publicKey));
  await db.agents.bulkWrite(
    certificates.map(({ fingerprint, expires_at }, at) => ({
      updateOne: {
        filter: { _id: agents[at]._id },
        update: { $set: { certificates: [{ fingerprint, expires_at }] } },
      },
    })),
  );
  const ca = authority.pem;
  const identities = certificates.map(({ pem: cert }) => createSecureContext({ ca, key, cert }));
  return { agents, identities, tls: { ca, ...(await authority.serverIdentity('localhost')) } };
}

function arrivalOf(crowd: Crowd, count: number) {
  return until(() => {
    assert(crowd.dropped < count, 'The agents keep losing their streams.');
    return crowd.connected === count;
  });
}

async function watch(crowd: Crowd, count: number, pids: number[]) {
  await arrivalOf(crowd, count);
  const arrival = performance.now() - crowd.since;
  await sleep(SETTLING);
  const cores = await coresUsed(pids, () => sleep(WATCHING));
  assert.equal(crowd.connected, count);
  return { arrival, cores, memory: residentBytes(pids[0]), dropped: crowd.dropped };
}

/** First the hundred that may run stand still, and then every job ends as soon as it starts. */
async function watchQueue(fleet: Fleet, crowd: Crowd) {
  await until(() => crowd.mostRunning > 0);
  await sleep(SETTLING);
  const cores = await coresUsed(fleet.pids, () => sleep(WATCHING / 2));
  crowd.endJobs();
  const working = timed(() => sleep(WATCHING / 2));
  const latency = await worstLatency(fleet, working);
  assert.equal(crowd.mostRunning, 100);
  return { cores, latency, perSecond: (crowd.ended * SECOND) / (await working) };
}

async function watchBareServer(tls: object, identities: SecureContext[]) {
  const server = fork(join(import.meta.dirname, 'bare-server.js'), { execArgv: [] });
  try {
    server.send(tls);
    const [port] = await once(server, 'message');
    const crowd = new Crowd(port, identities);
    return await watch(crowd, identities.length, [server.pid!]).finally(() => crowd.leave());
  } finally {
    server.kill();
  }
}

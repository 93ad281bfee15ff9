import { newId } from '../../coordinator/database/ids.js';
import { DAY, HOUR } from '../../shared/clock.js';
import { Progress } from '../../shared/generated/bkp/v1/job.js';
import { sample } from './capacity.js';
import { ScriptedAgent } from './coordinator-client.js';
import type { Rig } from './coordinator-rig.js';
import { watch } from './troubles.js';

/** Part of some names. If it were ever taken for HTML, the page would log an error and the test would fail. */
export const MARKUP = '<img src=x onerror=alert(1)>';

const GB = 1e9;
const sources = [{ name: 'home', plugin: 'files', config: { paths: ['/home'] } }];

export type DemoFleet = Awaited<ReturnType<typeof seedDemoFleet>>;

/** A small fleet with a device in each state, made through the API and the agent protocol over four days. */
export async function seedDemoFleet(rig: Rig, markup = MARKUP) {
  const { api, clock } = rig;
  const today = clock.now();
  clock.advance(-4 * DAY);

  await api.call('PATCH', `/api/tenants/${rig.tenant}`, { name: 'Acme', timezone: 'Europe/Paris' });
  const addCustomer = async (body: object) => (await api.post('/api/tenants', body)).id;
  const customers = {
    acme: rig.tenant,
    marked: await addCustomer({ name: `Harbour Dental ${markup}`, timezone: 'America/New_York' }),
    empty: await addCustomer({ name: 'Quiet Books' }),
  };
  const plan = { name: `Servers ${markup}`, schedule: '0 2 * * *', sources };
  const profile = (await api.post(`/api/profiles?tenant=${customers.acme}`, plan)).id;

  async function addDevice(
    tenant: string,
    name: string,
    fields: object = { schedule: '30 3 * * *', sources },
  ) {
    return (await api.post(`/api/devices?tenant=${tenant}`, { name, ...fields })).id;
  }
  const devices = {
    compliant: await addDevice(customers.acme, 'web-1', { profile }),
    running: await addDevice(customers.acme, 'files-1', { profile }),
    failing: await addDevice(customers.marked, `reception ${markup}`),
    stale: await addDevice(customers.acme, 'laptop-7'),
    neverBackedUp: await addDevice(customers.marked, 'x-ray', { sources }),
  };

  const enroll = async (device: string) => ScriptedAgent.enroll(await rig.tokenFor(device));
  const agents = {
    compliant: await enroll(devices.compliant),
    running: await enroll(devices.running),
    failing: await enroll(devices.failing),
    stale: await enroll(devices.stale),
  };
  async function start(agent: ScriptedAgent) {
    const link = await agent.connect({ version: '0.1.0' });
    await rig.run(agent.deviceId);
    return { link, lease: (await link.next('job')).lease! };
  }
  async function backUp(agent: ScriptedAgent, content: string) {
    const { link, lease } = await start(agent);
    const { snapshotId } = await agent.commit(lease, await agent.upload(lease, content));
    await link.report(lease);
    return snapshotId;
  }

  await backUp(agents.stale, 'old');
  const snapshots = [await backUp(agents.compliant, 'first')];
  clock.advance(4 * DAY - 5 * HOUR);
  snapshots.push(await backUp(agents.compliant, 'second'));
  await backUp(agents.running, 'first');
  const failed = await start(agents.failing);
  const failure = { source: 'home', code: 'path_missing', message: `/home/${markup} is missing.` };
  await failed.link.report(failed.lease, { failures: [{ ...failure, permanent: true }] });

  clock.time = today;
  await agents.compliant.connect({ version: '0.1.0' });
  const { link, lease } = await start(agents.running);
  const done = { steps: 1, source: 'home', filesDone: 18_204, bytesDone: 26 * GB, bytesTotal: 41 * GB };
  link.send({ $case: 'progress', progress: Progress.fromPartial({ lease, phase: 'archive', ...done }) });
  await link.settle();

  await seedSamples(rig, { [customers.acme]: 640 * GB, [customers.marked]: 210 * GB });
  // Without a mail server, so that its alerts wait.
  const frontDesk = { name: `Front desk ${markup}`, recipients: ['desk@harbour.example.com'] };
  await api.post(`/api/channels?tenant=${customers.marked}`, { ...frontDesk, transport: 'email' });
  await api.post(`/api/mailings?tenant=${customers.marked}`, {
    ...frontDesk,
    report: 'compliance',
    every: 'week',
  });
  await watch(rig);
  const jobs = { failed: failed.lease.jobId, running: lease.jobId };
  return { customers, profile, devices, agents, snapshots, jobs };
}

/** Replaces the samples by sixty days of growth towards these sizes. */
async function seedSamples(rig: Rig, sizes: Record<string, number>) {
  // The start-up sample must not land afterwards.
  await sample(rig.api);
  const total = Object.values(sizes).reduce((sum, size) => sum + size, 0);
  const samples = [[null, total] as const, ...Object.entries(sizes)].flatMap(([tenant_id, size]) =>
    Array.from({ length: 60 }, (_, age) => {
      const bytes = Math.round(size * (1 - age / 160 + ((60 - age) % 7) / 400));
      const sampled_at = new Date(rig.clock.now().getTime() - age * DAY - HOUR);
      return { _id: newId(), tenant_id, sampled_at, bytes, objects: Math.round(bytes / 16e6) };
    }),
  );
  await rig.context.db.samples.deleteMany({});
  await rig.context.db.samples.insertMany(samples);
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { JobView } from '../../coordinator/api/routes/job-view.js';
import { messageOf } from '../../shared/coded-error.js';
import { groupBy } from '../../shared/group-by.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import type { Device } from './device.js';
import type { Finding } from './findings.js';
import type { Fleet } from './fleet.js';
import type { Operator } from './operator.js';

const isOpen = ({ state }: JobView) => state === 'pending' || state === 'running';

/**
 * Once the faults have ended, the fleet must come right with no help: each device by its schedule's next run.
 * Gives what is still wrong when patience ends.
 */
export async function awaitRecovery(fleet: Fleet, operator: Operator, patience: number) {
  const calm = new Date().toISOString();
  const deadline = performance.now() + patience;
  const unrecovered = new Set(fleet.devices);

  async function look(): Promise<Finding[]> {
    const jobs = await operator.allJobs();
    const findings: Finding[] = [];
    for (const device of unrecovered) {
      const own = jobs.filter(({ device_id }) => device_id === device.id);
      const wrong = await wrongWith(fleet, device, own, calm);
      findings.push(...wrong);
      if (wrong.length > 0) continue;
      // So that its repository holds still for the checks that follow.
      await fleet.call('PATCH', device.route(), { schedule: null });
      const since = await operator.allJobs();
      if (!since.some((job) => job.device_id === device.id && isOpen(job))) unrecovered.delete(device);
    }
    return findings;
  }

  for (;;) {
    const findings = await look().catch((error): Finding[] => [{ kind: 'stuck', detail: messageOf(error) }]);
    if (unrecovered.size === 0 || (findings.length > 0 && performance.now() > deadline)) return findings;
    await sleep(500);
  }
}

async function wrongWith(fleet: Fleet, device: Device, jobs: JobView[], calm: string) {
  const { name, application } = device;
  const findings: Finding[] = jobs
    .filter(isOpen)
    .map(({ id, kind, state }) => ({ kind: 'stuck', detail: `${name}'s ${kind} ${id} is still ${state}` }));
  if (device.jobs().length > 0)
    findings.push({ kind: 'stuck', detail: `${name} still runs a job's process` });
  for (const id of await fleet.leftovers(device.id))
    findings.push({ kind: 'stuck', detail: `${name}'s job ${id} holds a slot, a commit or a result` });
  if (application.isPaused) findings.push({ kind: 'source left paused', detail: `${name} is still paused` });

  type View = { state: string; online: boolean; last_success_at: string | null };
  const { state, online, last_success_at } = await fleet.call<View>('GET', device.route());
  const wasScheduled = jobs.some(({ due_at }) => due_at !== null);
  if (state !== 'compliant' || !online || !wasScheduled || (last_success_at ?? '') < calm) {
    const seen = {
      state,
      online,
      wasScheduled,
      last_success_at,
      error: jobs.find(({ error }) => error)?.error,
    };
    findings.push({ kind: 'not compliant', detail: `${name}: ${JSON.stringify(seen)}` });
  }
  return findings;
}

/** What the fleet's records show of its whole life. */
export async function checkRecords(fleet: Fleet, operator: Operator, jobs: JobView[]) {
  const findings: Finding[] = [];
  const byId = new Map(jobs.map((job) => [job.id, job]));
  for (const { id } of operator.successes.values()) {
    const state = byId.get(id)?.state ?? 'gone';
    if (state !== 'succeeded') findings.push({ kind: 'success taken back', detail: `Job ${id} is ${state}` });
  }

  const scheduled = jobs.filter(({ due_at }) => due_at !== null);
  for (const [occurrence, alike] of groupBy(scheduled, (job) => `${job.device_id} at ${job.due_at}`))
    if (alike.length > 1) findings.push({ kind: 'occurrence queued twice', detail: occurrence });

  for (const { name, application } of fleet.devices)
    if (application.wasLeftPaused)
      findings.push({ kind: 'source left paused', detail: `A run found ${name} still paused` });

  // No fault here damages stored data.
  const { items } = await fleet.call<ApiPage<object>>('GET', '/api/verification/damaged');
  for (const damaged of items) findings.push({ kind: 'false alarm', detail: JSON.stringify(damaged) });
  return findings;
}

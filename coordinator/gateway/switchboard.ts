import pLimit from 'p-limit';
import { groupBy } from '../../shared/group-by.js';
import type { Context } from '../context.js';
import type { Admission } from '../jobs/admission.js';
import { needsSlot, nextToStart, openJobsOf, type OpenJob } from '../jobs/queue.js';
import type { Dispatcher } from './dispatcher.js';
import type { Link } from './link.js';

/** Leaves database connections for the admin API when a whole fleet falls due at once. */
const WAKES_AT_ONCE = 16;

interface Line {
  agentId: string;
  link: Link;
  dispatcher: Dispatcher;
}

/** The streams that are open on this coordinator, by device. Coordinators meet only in the database. */
export class Switchboard {
  private readonly lines = new Map<string, Line>();

  constructor(
    private readonly context: Context,
    private readonly admission: Admission,
  ) {}

  attach(deviceId: string, line: Line): void {
    const displaced = this.lines.get(deviceId);
    this.lines.set(deviceId, line);
    // It learns from the database whether it was replaced or revoked, and ends.
    void displaced?.link.wake();
  }

  detach(deviceId: string, link: Link): void {
    if (this.lines.get(deviceId)?.link === link) this.lines.delete(deviceId);
  }

  /** Acts now on a change made here, which the next sweep would find anyway. */
  wake(deviceId: string): void {
    void this.lines.get(deviceId)?.link.wake();
  }

  /** Acts on all that has changed for the connected agents, and keeps their backups in the queue for a slot. */
  async sweep(): Promise<void> {
    const waiting = await this.wakeThoseBehind();
    if (waiting.length === 0) return;
    await this.admission.offer(waiting);
    const admitted = await this.context.db.jobs.distinct('device_id', { claim_by: { $exists: true } });
    await pLimit(WAKES_AT_ONCE).map(admitted, (deviceId) => this.lines.get(deviceId)?.link.wake());
  }

  /** Finds, in two queries, each agent that was revoked or whose jobs changed. Gives the backups that lack a slot. */
  private async wakeThoseBehind(): Promise<OpenJob[]> {
    const lines = [...this.lines];
    if (lines.length === 0) return [];
    const agentIds = lines.map(([, { agentId }]) => agentId);
    const [open, revokedIds] = await Promise.all([
      openJobsOf(this.context, [...this.lines.keys()]),
      this.context.db.agents.distinct(
        '_id',
        { revoked: true, _id: { $in: agentIds } },
        { hint: { revoked: 1, _id: 1 } },
      ),
    ]);

    const revoked = new Set(revokedIds);
    const jobsOf = groupBy(open, (job) => job.device_id);
    const behind = lines.filter(
      ([deviceId, { agentId, dispatcher }]) =>
        revoked.has(agentId) || dispatcher.hasWork(jobsOf.get(deviceId) ?? []),
    );
    await pLimit(WAKES_AT_ONCE).map(behind, ([, { link }]) => link.wake());
    const now = this.context.clock.now();
    return [...jobsOf.values()].flatMap((jobs) => nextToStart(jobs, now) ?? []).filter(needsSlot);
  }

  /** For a shutdown, so that the agents are recorded as offline. */
  closeAll(): void {
    for (const { link } of [...this.lines.values()]) link.end();
  }
}

import pLimit from 'p-limit';
import type { Context } from '../context.js';
import type { Admission } from '../jobs/admission.js';
import { needsSlot, nextToStart, type OpenJob } from '../jobs/queue.js';
import { MAX_RECONNECT_SPREAD, RECONNECT_SPREAD_PER_AGENT } from '../margins.js';
import type { Dispatcher } from './dispatcher.js';
import type { Link } from './link.js';
import { News } from './news.js';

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
  private readonly news: News;
  private fleetSize = 0;

  constructor(
    private readonly context: Context,
    private readonly admission: Admission,
  ) {
    this.news = new News(context, this.lines);
  }

  /** In milliseconds. A connection costs about half of what each agent adds to this. */
  get reconnectSpread(): number {
    return Math.min(
      Math.max(this.fleetSize, this.lines.size) * RECONNECT_SPREAD_PER_AGENT,
      MAX_RECONNECT_SPREAD,
    );
  }

  async countFleet(): Promise<void> {
    this.fleetSize = await this.context.db.agents.countDocuments({ revoked: false });
  }

  attach(deviceId: string, line: Line): void {
    const displaced = this.lines.get(deviceId);
    this.lines.set(deviceId, line);
    this.news.include(deviceId);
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
    if (this.lines.size === 0) return;
    await this.news.readDisplaced((deviceIds) => this.wakeAll(deviceIds));
    const { behind, waiting } = this.review(await this.news.readJobs());
    await this.wakeAll(behind);
    if (waiting.length === 0) return;
    await this.admission.offer(waiting);
    await this.wakeAll(await this.context.db.jobs.distinct('device_id', { claim_by: { $exists: true } }));
  }

  /** The devices whose agents are out of step with their jobs, and the backups that lack only a slot. */
  private review(changed: string[]): { behind: string[]; waiting: OpenJob[] } {
    const { openJobs } = this.news;
    const now = this.context.clock.now();
    const behind: string[] = [];
    const waiting: OpenJob[] = [];
    // Unchanged jobs too, since time ends the wait for a retry.
    for (const deviceId of [...openJobs.keys(), ...changed.filter((id) => !openJobs.has(id))]) {
      const line = this.lines.get(deviceId);
      if (!line) {
        openJobs.delete(deviceId);
        continue;
      }
      const open = openJobs.get(deviceId) ?? [];
      const next = nextToStart(open, now);
      if (line.dispatcher.hasWork(open, next)) behind.push(deviceId);
      if (next && needsSlot(next)) waiting.push(next);
    }
    return { behind, waiting };
  }

  private wakeAll(deviceIds: string[]): Promise<unknown> {
    return pLimit(WAKES_AT_ONCE).map(deviceIds, (deviceId) => this.lines.get(deviceId)?.link.wake());
  }

  /** The agents are recorded as offline, and look for another coordinator. */
  closeAll(reason?: Error): void {
    for (const { link } of [...this.lines.values()]) link.end(reason);
  }
}

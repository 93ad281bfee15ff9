import { groupBy } from '../../shared/group-by.js';
import type { Context } from '../context.js';
import { ChangeFeed, EVERYTHING } from '../database/change-feed.js';
import type { Agent } from '../fleet/agents.js';
import type { Job } from '../jobs/job.js';
import { openJobsOf, type OpenJob } from '../jobs/queue.js';

/** Past this it is quicker to read about all connected devices, as when a whole fleet is queued. */
const MOST_CHANGES = 2000;

/** What the database says of the connected devices. Only what has changed is read, however many they are. */
export class News {
  /** Of the connected devices that have any. */
  readonly openJobs = new Map<string, OpenJob[]>();
  private readonly unread = new Set<string>();
  private readonly jobs: ChangeFeed<Job>;
  private readonly agents: ChangeFeed<Agent>;

  /** `connected` is by device. */
  constructor(
    private readonly context: Context,
    private readonly connected: ReadonlyMap<string, { agentId: string; link: { id: string } }>,
  ) {
    this.jobs = new ChangeFeed(context.db.jobs, MOST_CHANGES);
    this.agents = new ChangeFeed(context.db.agents, MOST_CHANGES, ['revoked', 'link_id']);
  }

  /** For a device that has just connected. */
  include(deviceId: string): void {
    this.unread.add(deviceId);
  }

  /** Brings `openJobs` up to date, and gives the devices for which it may have changed. */
  async readJobs(): Promise<string[]> {
    return this.jobs.follow(async (changed) => {
      const owners = changed === EVERYTHING ? this.connected.keys() : await this.ownersOf(changed);
      const ids = [...new Set([...owners, ...this.unread])].filter((id) => this.connected.has(id));
      this.unread.clear();
      if (ids.length === 0) return ids;
      const open = await openJobsOf(this.context, ids);
      for (const id of ids) this.openJobs.delete(id);
      for (const [id, jobs] of groupBy(open, (job) => job.device_id)) this.openJobs.set(id, jobs);
      return ids;
    });
  }

  /**
   * Has `act` deal with the devices whose agent was revoked since the last call, or is on record with another
   * stream. A coordinator that wakes up can record a Hello that its agent gave up on long ago.
   */
  readDisplaced(act: (deviceIds: string[]) => Promise<unknown>): Promise<unknown> {
    return this.agents.follow(async (changed) => {
      const ids =
        changed === EVERYTHING ? [...this.connected.values()].map(({ agentId }) => agentId) : changed;
      if (ids.length === 0) return;
      const agents = await this.context.db.agents
        .find({ _id: { $in: ids } }, { projection: { device_id: 1, revoked: 1, link_id: 1 } })
        .toArray();
      const displaced = agents.filter(({ _id, device_id, revoked, link_id }) => {
        const line = this.connected.get(device_id);
        return line?.agentId === _id && (revoked || link_id !== line.link.id);
      });
      await act(displaced.map(({ device_id }) => device_id));
    });
  }

  private async ownersOf(jobIds: string[]): Promise<string[]> {
    return jobIds.length === 0 ? [] : this.context.db.jobs.distinct('device_id', { _id: { $in: jobIds } });
  }
}

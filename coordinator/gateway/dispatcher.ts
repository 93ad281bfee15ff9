import type { CoordinatorMessage } from '../../shared/generated/bkp/v1/link.js';
import { errors } from '../errors.js';
import type { Agent } from '../fleet/agents.js';
import type { Admission } from '../jobs/admission.js';
import { endAttempt, startAttempt } from '../jobs/attempts.js';
import { leaseOf, type Lease } from '../jobs/lease.js';
import { REVOKED, type Ending } from '../jobs/outcome.js';
import { needsSlot, nextToStart, openJobsOf, type OpenJob } from '../jobs/queue.js';
import type { KeyedContext } from '../sources/accept.js';
import { assignmentFor } from './assignment.js';

const LOST: Ending = {
  how: 'lost',
  reason: 'The agent was restarted, or lost its link, before it could finish the run.',
};
const UNDELIVERED: Ending = {
  how: 'interrupted',
  reason: 'The link was lost before the run reached the agent.',
};
const WITHDRAWN = 'The job was canceled, has ended, or was queued again.';

const keyOf = ({ jobId, fence }: Lease): string => `${jobId}:${fence}`;

/** Keeps the attempts that one agent holds equal to those that the database says are running on it. */
export class Dispatcher {
  private readonly held: Map<string, Lease>;

  constructor(
    private readonly context: KeyedContext & { admission: Admission },
    private readonly agent: Pick<Agent, '_id' | 'device_id'>,
    private readonly linkId: string,
    held: Lease[],
    /** False while an attempt that it lacks may have ended with an earlier run of the agent. */
    private isAccountedFor: boolean,
    private readonly send: (body: CoordinatorMessage['body']) => void,
  ) {
    this.held = new Map(held.map((lease) => [keyOf(lease), lease]));
  }

  release(lease: Lease): void {
    this.held.delete(keyOf(lease));
  }

  /** Whether `reconcile` would do anything, given the device's open jobs and the one that may start. */
  hasWork(open: OpenJob[], next: OpenJob | undefined): boolean {
    if (next && !needsSlot(next)) return true;
    // The usual case, for thousands of agents each second.
    if (this.held.size === 0) return open.some(({ state }) => state === 'running');
    const { withdrawn, lost } = this.compare(open);
    return withdrawn.length > 0 || lost.length > 0;
  }

  async reconcile(): Promise<void> {
    let offered: OpenJob | undefined;
    for (;;) {
      // In this order: had a newer stream started one of these jobs, the second read would show that stream.
      const open = await openJobsOf(this.context, [this.agent.device_id]);
      await this.confirmStanding();

      const { withdrawn, lost } = this.compare(open);
      for (const lease of withdrawn) {
        this.release(lease);
        this.send({ $case: 'cancel', cancel: { lease, reason: WITHDRAWN } });
      }
      for (const lease of lost)
        await endAttempt(this.context, lease, this.isAccountedFor ? UNDELIVERED : LOST);
      this.isAccountedFor = true;
      if (lost.length > 0) continue;
      const next = nextToStart(open, this.context.clock.now());
      if (next && needsSlot(next)) {
        // It is in the queue now, and a sweep will find it once it has a slot.
        if (offered?._id === next._id && offered.fence === next.fence) return;
        offered = next;
        await this.context.admission.offer([next]);
      } else if (!next || !(await this.start(next))) return;
    }
  }

  private compare(open: OpenJob[]): { withdrawn: Lease[]; lost: Lease[] } {
    const running = open.filter(({ state }) => state === 'running').map(leaseOf);
    const runningKeys = new Set(running.map(keyOf));
    return {
      withdrawn: [...this.held.values()].filter((lease) => !runningKeys.has(keyOf(lease))),
      lost: running.filter((lease) => !this.held.has(keyOf(lease))),
    };
  }

  private async confirmStanding(): Promise<void> {
    const agent = await this.context.db.agents.findOne({ _id: this.agent._id });
    if (!agent || agent.revoked) {
      // One of them may have started just as the agent was revoked.
      for (const lease of this.held.values()) await endAttempt(this.context, lease, REVOKED);
      throw errors.agent_unknown();
    }
    if (agent.link_id !== this.linkId) throw errors.link_replaced();
  }

  private async start(pending: OpenJob): Promise<boolean> {
    const job = await startAttempt(this.context, pending);
    if (!job) return false;
    const lease = leaseOf(job);
    const assignment = await assignmentFor(this.context, job);
    if (assignment) {
      this.held.set(keyOf(lease), lease);
      this.send({ $case: 'job', job: assignment });
    } else {
      await endAttempt(this.context, lease, { how: 'reported', failures: [], warnings: [] });
    }
    return true;
  }
}

import type { Context } from '../context.js';
import type { Agent } from './agents.js';

export type Report = Partial<Pick<Agent, 'last_heartbeat_at' | 'working_copies' | 'policy' | 'link_id'>>;

/** Gathers what agents report and writes it in one batch. */
export class Heartbeats {
  private waiting = new Map<string, { agentId: string; report: Report }>();

  constructor(private readonly context: Context) {}

  /** The report counts only while `linkId` is still the agent's stream. */
  note(agentId: string, linkId: string, report: Report): void {
    this.waiting.set(linkId, { agentId, report: { ...this.waiting.get(linkId)?.report, ...report } });
  }

  async flush(): Promise<void> {
    const batch = this.waiting;
    if (batch.size === 0) return;
    this.waiting = new Map();
    const writes = [...batch].map(([link_id, { agentId, report }]) => ({
      updateOne: { filter: { _id: agentId, link_id }, update: { $set: report } },
    }));
    try {
      await this.context.db.agents.bulkWrite(writes, { ordered: false });
    } catch (error) {
      // A changed policy or a closed stream is reported only once, so the batch waits for the next flush.
      for (const [linkId, { agentId, report }] of batch) {
        this.note(agentId, linkId, { ...report, ...this.waiting.get(linkId)?.report });
      }
      throw error;
    }
  }
}

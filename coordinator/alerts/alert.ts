import { CONCERN_KINDS, SEVERITIES, type Concern } from '../attention/concern.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';

/** Worst first, within a severity. */
export const ALERT_KINDS = [...CONCERN_KINDS, 'failing', 'never_backed_up', 'stale'] as const;
/** `replaced` means that a newer alert has the same key, so it is no recovery. */
export const RESOLUTIONS = ['recovered', 'retired', 'replaced'] as const;

export type AlertKind = (typeof ALERT_KINDS)[number];
export type Resolution = (typeof RESOLUTIONS)[number];
export type Problem = Concern<AlertKind>;

/** A problem, from when it was noticed until it ended. A key has at most one that is open. */
export interface Alert extends Problem {
  _id: string;
  open: boolean;
  /** Sorts the open ones worst first, and the others by their end. */
  order: string;
  opened_at: Date;
  /** The pass that published its opening. Null until one has. */
  opened_in: number | null;
  acknowledged_until?: Date | null;
  resolution?: Resolution;
  resolved_at?: Date;
  resolved_in?: number | null;
}

/** What brings the open alerts into line with the problems. Each part is safe to apply twice. */
export class AlertChanges {
  private readonly opening: Problem[] = [];
  private readonly resolving: Record<Resolution, string[]> = { recovered: [], retired: [], replaced: [] };
  private readonly amending = new Map<string, Partial<Alert>>();

  /** Makes the alert for one key say `problem`. Only another kind or severity, or a greater extent, is news. */
  match(alert: Alert | undefined, problem: Problem | undefined): void {
    if (alert && !problem) return this.resolve(alert, 'recovered');
    if (!problem) return;
    const { kind, severity, message, extent = 0 } = problem;
    if (alert?.kind !== kind || alert.severity !== severity || extent > (alert.extent ?? 0))
      return this.replace(alert, problem);
    if (alert.message !== message) this.amend(alert, { message, extent });
  }

  replace(alert: Alert | undefined, problem: Problem): void {
    if (alert) this.resolve(alert, 'replaced');
    this.opening.push(problem);
  }

  resolve({ _id }: Alert, resolution: Resolution): void {
    this.resolving[resolution].push(_id);
  }

  amend({ _id }: Alert, fields: Partial<Alert>): void {
    this.amending.set(_id, fields);
  }

  async apply({ db, clock }: Context): Promise<void> {
    const now = clock.now();
    for (const resolution of RESOLUTIONS) {
      const ids = this.resolving[resolution].splice(0);
      if (ids.length === 0) continue;
      const order = { $concat: [now.toISOString(), '$_id'] };
      await db.alerts.updateMany({ _id: { $in: ids }, open: true }, [
        { $set: { open: false, order, resolution, resolved_at: now, resolved_in: null } },
      ]);
    }
    const amendments = [...this.amending].map(([_id, $set]) => ({
      updateOne: { filter: { _id }, update: { $set } },
    }));
    this.amending.clear();
    if (amendments.length > 0) await db.alerts.bulkWrite(amendments, { ordered: false });
    const opened = this.opening.splice(0).map((problem) => alertFor(problem, now));
    if (opened.length > 0) await unlessDuplicate(db.alerts.insertMany(opened, { ordered: false }));
  }
}

function alertFor(problem: Problem, now: Date): Alert {
  const _id = newId();
  const rank = [SEVERITIES.indexOf(problem.severity), ALERT_KINDS.indexOf(problem.kind).toString(36)].join(
    '',
  );
  return { ...problem, _id, open: true, order: rank + _id, opened_at: now, opened_in: null };
}

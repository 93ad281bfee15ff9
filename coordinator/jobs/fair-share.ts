/** A place among the backups that may run at once. Unique indexes keep two jobs from holding the same number. */
export interface Slot {
  platform: number;
  tenant: number;
}

/** One customer's backups that are ready to run. */
export interface WaitingLine {
  tenant_id: string;
  limit: number | null;
  /** The turn at which it was last served. */
  last_turn: number;
  /** Oldest first. */
  job_ids: string[];
}

export interface Grant {
  job_id: string;
  tenant_id: string;
  slot: Slot;
  turn: number;
}

/**
 * Hands out the free slots one at a time, each to the customer with the fewest backups running, and among
 * those to the one that was served longest ago. So a large fleet cannot keep a small one waiting.
 */
export function shareOut(
  limit: number,
  held: { tenant_id: string; slot: Slot }[],
  lines: WaitingLine[],
): Grant[] {
  const platform = new SlotNumbers(held.map(({ slot }) => slot.platform));
  const contenders = new Map(
    lines.map((line) => [line.tenant_id, { ...line, served: 0, slots: new SlotNumbers([]) }]),
  );
  for (const { tenant_id, slot } of held) contenders.get(tenant_id)?.slots.taken.add(slot.tenant);
  let turn = lines.reduce((latest, { last_turn }) => Math.max(latest, last_turn), 0);

  const grants: Grant[] = [];
  let open = [...contenders.values()];
  while (platform.taken.size < limit) {
    open = open.filter(
      (line) => line.served < line.job_ids.length && line.slots.taken.size < (line.limit ?? limit),
    );
    if (open.length === 0) break;
    const next = open.reduce((best, line) =>
      (line.slots.taken.size - best.slots.taken.size || line.last_turn - best.last_turn) < 0 ? line : best,
    );
    next.last_turn = ++turn;
    const slot = { platform: platform.takeLowest(), tenant: next.slots.takeLowest() };
    grants.push({ job_id: next.job_ids[next.served++] ?? '', tenant_id: next.tenant_id, slot, turn });
  }
  return grants;
}

/** The lowest free number is always below the limit, and coordinators that race reach for the same one. */
class SlotNumbers {
  readonly taken: Set<number>;
  private lowest = 0;

  constructor(taken: number[]) {
    this.taken = new Set(taken);
  }

  takeLowest(): number {
    while (this.taken.has(this.lowest)) this.lowest++;
    this.taken.add(this.lowest);
    return this.lowest;
  }
}

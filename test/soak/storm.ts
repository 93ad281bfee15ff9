import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, type FaultName } from './faults.js';
import type { Fleet } from './fleet.js';
import { describeFault, victimOf, type PlannedFault } from './plan.js';

/**
 * Plays the plan, and heals each fault. A victim's faults wait for one another, so a slow machine stretches
 * the schedule but keeps its order. Gives how many of each kind found something to hit.
 */
export async function storm(
  fleet: Fleet,
  plan: PlannedFault[],
  patience: number,
  log: (line: string) => void,
) {
  const hits = new Map<FaultName, number>();
  const stuck = new Set<string>();

  async function play(fault: PlannedFault) {
    const heal = await FAULTS[fault.name].strike(fleet, fault.victim, fault.degree);
    log(`${describeFault(fault)}${heal ? '' : ', found nothing to hit'}`);
    if (!heal) return;
    hits.set(fault.name, (hits.get(fault.name) ?? 0) + 1);
    await sleep(fault.lasts);
    await heal();
  }

  async function playInTime(fault: PlannedFault) {
    if (stuck.has(victimOf(fault))) return;
    const isLate = await Promise.race([play(fault), sleep(fault.lasts + patience, true)]);
    if (!isLate) return;
    stuck.add(victimOf(fault));
    fleet.findings.push({ kind: 'stuck', detail: `Its victim never recovered from ${describeFault(fault)}` });
  }

  const turns = new Map<string, Promise<void>>();
  const start = performance.now();
  for (const fault of plan) {
    await sleep(Math.max(0, start + fault.at - performance.now()));
    const earlier = turns.get(victimOf(fault)) ?? Promise.resolve();
    turns.set(
      victimOf(fault),
      earlier.then(() => playInTime(fault)),
    );
  }
  await Promise.all(turns.values());
  return hits;
}

import { SECOND } from '../../shared/clock.js';
import { Chance } from './chance.js';
import { FAULTS, type FaultName } from './faults.js';
import { COORDINATORS } from './fleet.js';

export interface PlannedFault {
  /** Milliseconds from the start. */
  at: number;
  name: FaultName;
  /** Which of the devices or coordinators. */
  victim: number;
  lasts: number;
  /** From 0 to 1: how far into a run, how slow a link or how wrong a clock. */
  degree: number;
}

export interface PlanOptions {
  seed: string;
  faults: number;
  devices: number;
  kinds: FaultName[];
}

const USUAL_GAP = 0.7 * SECOND;
const ELECTION = 3 * SECOND;
const PAST_EVERY_TIMEOUT = 35 * SECOND;
/** Between two faults of one victim. */
const RECOVERY = SECOND;
/** After each round of faults, so that long retries get through too. */
const LULL = 8 * SECOND;

/** The schedule of faults, which depends on these options alone. The first round has each kind once. */
export function planFaults({ seed, faults, devices, kinds }: PlanOptions) {
  const chance = new Chance(seed);
  const victims = { device: devices, coordinator: COORDINATORS, database: 1, storage: 1 };
  const weighted = kinds.flatMap((name) => Array<FaultName>(FAULTS[name].weight).fill(name));
  const freeAt = new Map<string, number>();
  const plan: PlannedFault[] = [];
  for (let now = 0, round = kinds; plan.length < faults; round = weighted, now += LULL) {
    for (const name of chance.shuffled(round).slice(0, faults - plan.length)) {
      const { target } = FAULTS[name];
      const victim = chance.between(0, victims[target]);
      const lingers = /^(freeze|silence)-(?!storage)/.test(name) && chance.share() < 1 / 8;
      const least = target === 'database' ? ELECTION : 0;
      const lasts = lingers ? PAST_EVERY_TIMEOUT : least + chance.between(200, 3 * SECOND);
      now += chance.between(0, 2 * USUAL_GAP);
      const key = victimOf({ name, victim });
      const at = Math.max(now, freeAt.get(key) ?? 0);
      freeAt.set(key, at + lasts + RECOVERY);
      plan.push({ at, name, victim, lasts, degree: chance.share() });
    }
  }
  return plan.sort((a, b) => a.at - b.at);
}

export function victimOf({ name, victim }: Pick<PlannedFault, 'name' | 'victim'>) {
  return `${FAULTS[name].target} ${victim}`;
}

export function describeFault(fault: PlannedFault) {
  return `${(fault.at / SECOND).toFixed(1)} s: ${fault.name}, ${victimOf(fault)}, for ${fault.lasts} ms`;
}

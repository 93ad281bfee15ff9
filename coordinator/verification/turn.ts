import { keyOf } from '../../shared/repository/layout.js';
import { fromNow, type Context } from '../context.js';
import { readLedger } from '../maintenance/ledger.js';
import { markSound, markUnsound, type RepositoryRecord } from '../maintenance/record.js';
import { spend } from './budget.js';
import { DRILL_INTERVAL, nextDrillAt, nextSliceAt, nextTurnAt, RETRY_DELAY } from './cadence.js';
import { publishHits, readCatalog } from './catalog.js';
import type { Findings } from './examine.js';
import type { Pass, Verification } from './state.js';
import type { Report, VerificationTask } from './worker.js';

/** A record holds this many faults, the harmful ones first. */
const MAX_FAULTS = 100;
/** And this many damaged packs, which a device can make at will. More find room as those are pruned. */
const MAX_UNSOUND = 50_000;

export type Examiner = (
  task: Omit<VerificationTask, 'storageUrl' | 'prefix' | 'password'>,
) => Promise<Report>;

export interface TurnEnd {
  state: Verification;
  nextAt: Date;
  /** What a person asked for is over, whether or not it reached a verdict. */
  answered: boolean;
}

/** One turn for a repository whose `record` was just claimed: a slice of its pass and a drill, as they are due. */
export async function takeTurn(
  context: Context,
  record: RepositoryRecord,
  sliceBytes: number,
  examiner: Examiner,
): Promise<TurnEnd> {
  const { db, clock } = context;
  const { _id, verification: before = {} } = record;
  const asked = record.verify_asked === true;
  const now = clock.now();
  const ledger = await readLedger(context, record);
  const deleting = new Set([...ledger].flatMap(([key, sentence]) => (sentence.deleting ? [key] : [])));
  const catalog = await readCatalog(context, _id);
  const snapshots = catalog.snapshots.filter(({ id }) => !deleting.has(keyOf('snapshots', id)));
  if (snapshots.length === 0)
    return { state: before, nextAt: fromNow(clock, DRILL_INTERVAL), answered: asked };

  const fresh: Pass = { started_at: now, after: '', bytes_left: 0, asked };
  const resumed = before.pass?.asked === asked ? before.pass : undefined;
  const pass = asked || nextSliceAt(before) <= now.getTime() ? (resumed ?? fresh) : undefined;
  const report = await examiner({
    orders: {
      snapshots,
      condemned: new Set(ledger.keys()),
      unsound: record.unsound,
      wasDamaged: catalog.anyHit || before.damage !== undefined,
      drill: asked ? !resumed : !before.drill?.passed || nextDrillAt(before) <= now.getTime(),
      slice: pass && { after: pass.after, bytes: sliceBytes },
    },
    deleting,
    refusedBefore: before.refused ?? [],
  });
  if (!asked) await spend(context, report.bytesRead);
  if ('problem' in report) {
    // Each turn stops at the first new refusal, so the earlier ones have to be remembered.
    const refused = [...new Set([...(before.refused ?? []), ...report.refused])];
    return failedTurn(context, { ...record, verification: { ...before, refused } }, report.problem);
  }

  const { findings } = report;
  const current = await db.repositories.findOne({ _id, 'verify_claim.id': record.verify_claim?.id });
  const foundAny = findings.faults.length + findings.hits.size > 0;
  // Maintenance rules before it deletes. After a ruling, what looks lost may only have been deleted.
  if (!current || (foundAny && current.generation !== record.generation)) {
    return { state: before, nextAt: clock.now(), answered: false };
  }

  const known = new Set(record.unsound);
  const isKnown = (key: string): boolean => known.has(key);
  const newlyUnsound = findings.packs?.unsound.filter((key) => !isKnown(key)) ?? [];
  await markUnsound(context, _id, newlyUnsound.slice(0, Math.max(0, MAX_UNSOUND - known.size)));
  await markSound(context, _id, findings.packs?.sound.filter(isKnown) ?? []);
  await publishHits(context, _id, findings.hits);

  const hit = snapshots.filter(({ id, forgotten }) => !forgotten && findings.hits.has(id)).length;
  const sources = snapshots.filter(({ newest }) => newest).length;
  const state = nextState(before, findings, { now, pass, hit, sources, ...report });
  // A backup that came meanwhile may already have healed it.
  const outdated = state.damage && current.fence !== record.fence;
  return {
    state,
    nextAt: outdated
      ? clock.now()
      : findings.packs
        ? nextTurnAt(state, clock.now())
        : new Date(nextDrillAt(state)),
    answered: asked && !state.pass,
  };
}

/** What was known stands. A pass that was asked for goes on as a scheduled one. */
export function failedTurn({ clock }: Context, record: RepositoryRecord, problem: string): TurnEnd {
  const { pass, ...known } = record.verification ?? {};
  const { problem_since = clock.now() } = known;
  return {
    state: { ...known, ...(pass && { pass: { ...pass, asked: false } }), problem, problem_since },
    nextAt: fromNow(clock, RETRY_DELAY),
    answered: record.verify_asked === true,
  };
}

interface TurnFacts {
  now: Date;
  pass: Pass | undefined;
  /** How many snapshots are hit, not counting forgotten ones. */
  hit: number;
  sources: number;
  bytesRead: number;
  refused: string[];
}

function nextState(
  before: Verification,
  { faults, packs, slice, drill }: Findings,
  { now, pass, hit, sources, bytesRead, refused }: TurnFacts,
): Verification {
  const state: Verification = { ...before, refused };
  delete state.problem;
  delete state.problem_since;
  delete state.damage;
  delete state.pass;
  if (hit > 0 || faults.some(({ harmless }) => !harmless)) {
    state.damage = { since: before.damage?.since ?? now, snapshots: hit };
  }
  state.faults = faults.toSorted((a, b) => Number(a.harmless) - Number(b.harmless)).slice(0, MAX_FAULTS);
  if (packs) state.pack_bytes = packs.bytes;
  if (pass && slice?.bytesLeft === 0) state.read_through_at = pass.started_at;
  else if (pass && slice) state.pass = { ...pass, after: slice.after, bytes_left: slice.bytesLeft };
  if (drill) {
    state.drill = { ...drill, at: now, sources };
    state.drill_bytes = Math.max(0, bytesRead - (slice?.bytes ?? 0));
    if (drill.passed) state.proven_at = now;
  }
  return state;
}

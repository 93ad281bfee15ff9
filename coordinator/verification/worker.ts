import { hasCode, messageOf } from '../../shared/coded-error.js';
import { FLEET_MARKER } from '../../shared/storage/key.js';
import { openStorage } from '../../shared/storage/open.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { hiding } from '../../shared/storage/views.js';
import { errors } from '../errors.js';
import { serving } from '../threads/outcome.js';
import { examine, type Findings, type Orders } from './examine.js';
import { WatchedStorage } from './watched-storage.js';

export interface VerificationTask {
  storageUrl: string;
  prefix: string;
  password: string;
  orders: Orders;
  /** Keys that maintenance may be deleting at this moment. */
  deleting: Set<string>;
  refusedBefore: string[];
}

export type Report = { bytesRead: number; refused: string[] } & (
  { findings: Findings } | { problem: string }
);

let fleet: Storage | undefined;

export default serving(runVerification);

async function runVerification(task: VerificationTask): Promise<Report> {
  fleet ??= await openStorage(task.storageUrl);
  const watched = new WatchedStorage(withPrefix(fleet, task.prefix), new Set(task.refusedBefore));
  let outcome: { findings: Findings } | { problem: string };
  try {
    const findings = await examine(hiding(watched.storage, task.deleting), task.password, task.orders);
    if (findings.faults.length + findings.hits.size > 0) await confirmMounted(fleet);
    outcome = { findings };
  } catch (error) {
    outcome = { problem: messageOf(error) };
  }
  return { ...outcome, bytesRead: watched.bytesRead, refused: [...watched.refused] };
}

/** A disk that is not mounted looks just like one that has lost everything. */
async function confirmMounted(storage: Storage): Promise<void> {
  await storage.read(FLEET_MARKER).catch((error: unknown) => {
    throw hasCode(error, 'object_missing') ? errors.storage_not_ours(storage.location) : error;
  });
}

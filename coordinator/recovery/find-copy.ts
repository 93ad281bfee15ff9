import { HOUR } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { openRepository, type Repository } from '../../shared/repository/repository.js';
import { listSnapshots, type Snapshot } from '../../shared/repository/snapshots.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import type { MasterKey } from '../keys/master-key.js';
import { openCopy, type Copy } from './copy-format.js';
import { isDamage } from './damage.js';
import { copyKeysIn, listVolumes } from './volumes.js';

export interface FoundCopy extends Copy {
  time: Date;
}

/** The newest copy that reads back whole. Each one that it passes over is described to `onProblem`. */
export async function findCopy(
  storage: Storage,
  masterKey: MasterKey,
  { now, before }: { now: Date; before: Date | undefined },
  onProblem: (problem: string) => void,
): Promise<FoundCopy | undefined> {
  const passOver = (what: string) => (error: unknown) => {
    if (!isDamage(error)) throw error;
    onProblem(`${what} was passed over. ${messageOf(error)}`);
    return undefined;
  };

  const candidates: (Snapshot & { repository: Repository })[] = [];
  for (const [volume, keys] of await listVolumes(storage)) {
    if (copyKeysIn(volume, keys).length === 0) continue;
    const password = masterKey.repositoryPassword(volume);
    const repository = await openRepository(withPrefix(storage, volume), password).catch(passOver(volume));
    if (!repository) continue;
    const damaged = (message: string): void => onProblem(`A copy in ${volume} was passed over. ${message}`);
    for (const snapshot of await listSnapshots(repository, damaged)) {
      if (!before || snapshot.time < before) candidates.push({ ...snapshot, repository });
    }
  }

  // One that a wrong clock dated ahead must not push out the real newest.
  const isAhead = ({ time }: Snapshot): boolean => time.getTime() > now.getTime() + HOUR;
  if (candidates.some(isAhead))
    onProblem("Some copies are dated ahead of this machine's clock, and came last.");
  candidates.sort((a, b) => Number(isAhead(a)) - Number(isAhead(b)) || b.time.getTime() - a.time.getTime());
  for (const { repository, tree, time } of candidates) {
    const copy = await openCopy(repository, tree).catch(passOver(`The copy of ${time.toISOString()}`));
    if (copy) return { ...copy, time };
  }
  return undefined;
}

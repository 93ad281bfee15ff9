import type { Context } from '../context.js';
import { counted } from '../counted.js';
import { readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { readCopyState } from '../recovery/changes.js';
import { platformConcern, type Concern } from './concern.js';

/** What other parts have recorded about the platform as a whole. */
export async function platformConcerns(context: Context): Promise<Concern[]> {
  const [tampering, { problem }] = await Promise.all([
    readSingleton(context.db, 'tampering'),
    readCopyState(context),
  ]);
  const concerns: Concern[] = [];
  if (tampering) {
    const message =
      `Someone with the bucket's key has hidden or overwritten ${counted(tampering.objects, 'object')}. ` +
      'Change the key, then undo it with POST /api/storage/tampering/undo.';
    concerns.push(platformConcern('tampering', 'high', message, tampering.since));
  }
  if (problem !== null)
    concerns.push(platformConcern('copy_failing', 'high', errors.copy_failed(problem).message));
  return concerns;
}

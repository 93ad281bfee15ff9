import pLimit from 'p-limit';
import { onOwnThread } from '../threads/pool.js';
import type { ReadTask } from './read-worker.js';
import { readSheet } from './read.js';
import type { Sheet } from './sheet.js';

/** A smaller file is read sooner than a thread starts. */
const LARGE_FILE_BYTES = 64 * 1024;

/** Each may take hundreds of megabytes. */
const inTurn = pLimit(1);

/** Reads a file of devices without holding up other requests. */
export async function readSheetAside(signal: AbortSignal, ...task: ReadTask): Promise<Sheet> {
  const [bytes] = task;
  if (bytes.length < LARGE_FILE_BYTES) return readSheet(...task);
  return inTurn(() => onOwnThread<ReadTask, Sheet>('#sheet-worker', task, signal));
}

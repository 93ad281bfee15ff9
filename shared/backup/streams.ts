import { addAbortListener } from 'node:events';
import { SECOND } from '../clock.js';
import type { EntryType, Stat } from '../filesystem/entry.js';
import { formatTimestamp } from '../filesystem/timestamp.js';
import type { ReadMore } from './content-saver.js';

/** Hands `use` the stream's next item on demand, and closes the stream afterwards. Waiting ends on abort. */
export async function consume<Item, Result>(
  stream: AsyncIterable<Item>,
  signal: AbortSignal,
  use: (next: () => Promise<Item | undefined>) => Promise<Result>,
): Promise<Result> {
  const items = stream[Symbol.asyncIterator]();
  try {
    return await use(async () => {
      const step = await unlessAborted(items.next(), signal);
      return step.done ? undefined : step.value;
    });
  } finally {
    // Not awaited: a producer that hangs would hold up the failure that we are reporting.
    items.return?.().catch(() => undefined);
  }
}

/** Reads `start`, and then the pieces that follow it. */
export function streamReader(
  next: () => Promise<Uint8Array | undefined>,
  start: Uint8Array = new Uint8Array(),
): ReadMore {
  let pending: Uint8Array | undefined = start;
  return async (into) => {
    while (pending?.length === 0) pending = await next();
    if (!pending) return 0;
    const taken = pending.subarray(0, into.length);
    into.set(taken);
    pending = pending.subarray(taken.length);
    return taken.length;
  };
}

/** For an entry that is on no disk. */
export function madeUpStat(
  type: EntryType,
  size: number,
  given: { mode: number; uid?: number; gid?: number; mtime?: Date },
): Stat {
  const { mode, uid = process.getuid?.() ?? 0, gid = process.getgid?.() ?? 0, mtime = new Date() } = given;
  const seconds = Math.floor(mtime.getTime() / SECOND);
  const time = formatTimestamp(seconds, (mtime.getTime() - seconds * SECOND) * 1e6);
  return {
    type,
    mode: mode & 0o7777,
    uid,
    gid,
    size,
    links: 1,
    mtime: time,
    ctime: time,
    inode: 0n,
    deviceId: 0n,
    device: 0n,
  };
}

function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason as Error));
    void promise.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

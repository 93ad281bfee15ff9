import { totalmem } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { getEnvironmentData, setEnvironmentData, type ResourceLimits } from 'node:worker_threads';
import { SECOND } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import { GIB, MIB } from '../../shared/sizes.js';
import { errors } from '../errors.js';

const KEY = 'bkp thread memory';
const WATCH_INTERVAL = SECOND / 10;
/** V8's own limit can end the whole process if one large allocation meets it, so ours must come first. */
const HEAP_MARGIN = GIB;

/** For the threads that start from now on. Undefined: half of the machine's memory, from 2 to 8 GiB. */
export function limitThreadMemory(bytes: number | undefined): void {
  setEnvironmentData(KEY, bytes ?? defaultLimit());
}

export function threadLimits(): ResourceLimits {
  return { maxOldGenerationSizeMb: Math.ceil((threadMemory() + HEAP_MARGIN) / MIB) };
}

/** Ends this thread once it holds more than its limit. V8 alone would not count indexes and trees, which lie outside its heap. */
export function watchThreadMemory(): void {
  const limit = threadMemory();
  const isOver = (): boolean => {
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers > limit;
  };
  setInterval(() => {
    if (!isOver()) return;
    collectGarbage();
    if (isOver()) throw errors.thread_memory_exceeded(limit);
  }, WATCH_INTERVAL).unref();
}

/** What a thread died of, as one of our errors if it was its memory. */
export function explainDeath(error: unknown): unknown {
  return hasCode(error, 'thread_memory_exceeded', 'ERR_WORKER_OUT_OF_MEMORY')
    ? errors.thread_memory_exceeded(threadMemory())
    : error;
}

function threadMemory(): number {
  return (getEnvironmentData(KEY) as number | undefined) ?? defaultLimit();
}

function defaultLimit(): number {
  const machine = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.min(Math.max(Math.floor(machine / 2), 2 * GIB), 8 * GIB);
}

function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  // The second waits until the buffers that the first let go of have been freed.
  runInNewContext('gc(); gc()');
}

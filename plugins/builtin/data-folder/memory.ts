import { once } from 'node:events';
import { messageOf, MIB, SECOND } from '../../sdk/index.js';
import type { MemoryUrl } from './config.js';
import { errors } from './errors.js';
import { request } from './request.js';

/** Gives a file's content: text or bytes as they are, anything else to be written as JSON. */
export type MemoryFunction = () => string | Uint8Array | object | Promise<string | Uint8Array | object>;
export type MemorySources = Record<string, MemoryUrl | MemoryFunction>;

/** For a file that is held whole: one from memory, or one to patch. */
export const MAX_HELD_BYTES = 500 * MIB;

/** The present content of each file that the application holds in memory, by path. */
export async function readMemory(
  sources: MemorySources,
  seconds: number,
  signal: AbortSignal,
): Promise<Map<string, Uint8Array>> {
  const timeout = Math.ceil(seconds * SECOND);
  const files = Object.entries(sources).map(async ([path, source]) => {
    try {
      const content = await (typeof source === 'function'
        ? callInTime(source, timeout, signal)
        : request({
            url: source.url,
            tokenFile: source.token_file,
            timeout,
            maxBytes: MAX_HELD_BYTES,
            signal,
          }));
      if (content.length > MAX_HELD_BYTES) throw new Error(`It is larger than ${MAX_HELD_BYTES / MIB} MiB.`);
      return [path, content] as const;
    } catch (error) {
      throw errors.memory_unavailable(path, messageOf(error));
    }
  });
  return new Map(await Promise.all(files));
}

async function callInTime(source: MemoryFunction, timeout: number, signal: AbortSignal): Promise<Buffer> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeout);
  const givenUp = once(AbortSignal.any([signal, late.signal]), 'abort').then(() => {
    throw new Error('Its function did not answer in time.');
  });
  try {
    const value = source();
    // With no await in between, the application cannot change the state before it is serialized.
    return await Promise.race([value instanceof Promise ? value.then(serialize) : serialize(value), givenUp]);
  } finally {
    clearTimeout(timer);
  }
}

function serialize(value: unknown): Buffer {
  if (value === undefined || value === null) throw new Error('Its function returned nothing.');
  return Buffer.from(
    typeof value === 'string' || value instanceof Uint8Array ? value : JSON.stringify(value),
  );
}

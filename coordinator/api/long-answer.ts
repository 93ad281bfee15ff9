import { Readable } from 'node:stream';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { z } from 'zod';
import { batchesOf } from '../database/batches.js';

/** Twice the longest page. */
const LONG_LIST = 2000;
const ITEMS_AT_ONCE = 250;

/**
 * The JSON of a result that holds a long list, such as an import's, a slice at a time: in one piece it would
 * hold up everything else for seconds. Undefined for any other result.
 */
export function longAnswer(schema: z.ZodType, result: unknown): Readable | undefined {
  if (!(schema instanceof z.ZodObject)) return undefined;
  const fields = result as Record<string, unknown>;
  const isLong = Object.values(fields).some((value) => Array.isArray(value) && value.length > LONG_LIST);
  return isLong ? Readable.from(slicesOf(schema, fields), { objectMode: false }) : undefined;
}

async function* slicesOf({ shape }: z.ZodObject, fields: Record<string, unknown>): AsyncGenerator<string> {
  const given = Object.entries<z.ZodType>(shape).filter(([name]) => fields[name] !== undefined);
  for (const [position, [name, schema]] of given.entries()) {
    const value = fields[name];
    const encode = (part: unknown): string => JSON.stringify(schema.encode(part));
    yield `${position === 0 ? '{' : ','}${JSON.stringify(name)}:`;
    if (Array.isArray(value) && value.length > 0) yield* listSlices(value, encode);
    else yield encode(value);
  }
  yield '}';
}

async function* listSlices(items: unknown[], encode: (part: unknown[]) => string): AsyncGenerator<string> {
  let opening = '[';
  for (const batch of batchesOf(items, ITEMS_AT_ONCE)) {
    yield opening + encode(batch).slice(1, -1);
    opening = ',';
    await yieldToOthers();
  }
  yield ']';
}

import { isDeepStrictEqual } from 'node:util';
import { stateSchema } from '../service/state.js';

/** The parser's own message quotes the text, which may hold a secret. */
export function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw new Error('it is not valid JSON');
  }
}

/** Sets top-level fields by editing the text, since parsing and writing it again would round large numbers. */
export async function patched(bytes: Buffer, fields: Record<string, unknown>): Promise<Buffer> {
  const parsed = parseJson(bytes);
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed))
    throw new Error('it is not a JSON object, so it cannot be patched');
  const { applyEdits, modify } = await import('jsonc-parser');
  let text = bytes.toString();
  for (const [key, value] of Object.entries(fields)) text = applyEdits(text, modify(text, [key], value, {}));
  const edited = Buffer.from(text);
  // The edit goes to the first of two equal keys, and a reader takes the last.
  if (!isDeepStrictEqual(parseJson(edited), { ...parsed, ...fields }))
    throw new Error('it has a field twice, so it cannot be patched');
  return edited;
}

/** Our state without the notes of this run, or a restored application would resume its queue by itself. */
export function withoutNotes(bytes: Buffer): Buffer {
  try {
    const state = { ...stateSchema.parse(parseJson(bytes)), pause: undefined, running: undefined };
    return Buffer.from(`${JSON.stringify(state, null, 2)}\n`);
  } catch {
    // Under an agent, a file of this name may well be the application's own.
    return bytes;
  }
}

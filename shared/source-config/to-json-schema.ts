import { z, type ZodType } from 'zod';
import { isRecord, ROLE_KEYWORD, type ConfigSchema } from './schema.js';

/** The JSON Schema of what a person may write for `config`. Where it recurses, it accepts anything. */
export function toConfigSchema(config: ZodType): ConfigSchema {
  const { $defs = {}, ...root } = z.toJSONSchema(config, { io: 'input', unrepresentable: 'any' });

  function inline(node: unknown, within: string[]): unknown {
    if (Array.isArray(node)) return node.map((item) => inline(item, within));
    if (!isRecord(node)) return node;
    const { $ref, ...rest } = node;
    if (typeof $ref !== 'string') {
      return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, inline(value, within)]));
    }
    const target = $ref === '#' ? root : $defs[$ref.replace('#/$defs/', '')];
    if (!within.includes($ref)) return inline({ ...target, ...rest }, [...within, $ref]);
    // Below the cut nobody could see the role, so a secret would be stored and shown as plain text.
    const cycle = within.slice(within.indexOf($ref));
    const parts = cycle.map((ref) => (ref === '#' ? root : $defs[ref.replace('#/$defs/', '')]));
    if (JSON.stringify(parts).includes(ROLE_KEYWORD)) {
      throw new Error('a recursive part of a config schema cannot hold marked fields');
    }
    return inline(rest, within);
  }

  return inline(root, ['#']) as ConfigSchema;
}

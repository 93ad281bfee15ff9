import { randomBytes } from 'node:crypto';
import type { SettingPath } from '../../shared/source-config/marked.js';
import type { Source } from '../fleet/sources.js';
import type { MasterKey } from '../keys/master-key.js';

// A stored source holds a mask in place of each secret, so whatever copies or shows it gives nothing away.
// Each mask is unique, and so still means its secret after a client has renamed or reordered things.

const SECRET_NAME = 'secrets of a source';
const MASK_PREFIX = '********:';

export const MASK_PATTERN = /\*{8}:[0-9a-f]{16}/;

export interface Secret {
  path: SettingPath;
  mask: string;
  value: string;
}

export function newMask(): string {
  return MASK_PREFIX + randomBytes(8).toString('hex');
}

export function encryptSecrets(key: MasterKey, secrets: Secret[]): string {
  return key.encrypt(SECRET_NAME, Buffer.from(JSON.stringify(secrets)));
}

export function secretsOf(key: MasterKey, { secrets }: Source): Secret[] {
  return secrets === undefined ? [] : (JSON.parse(key.decrypt(SECRET_NAME, secrets).toString()) as Secret[]);
}

/** The source's settings with their secrets, as JSON. Only its device may see this. */
export function revealedConfig(key: MasterKey, source: Source): string {
  return JSON.stringify(withEach(JSON.parse(source.config_json), secretsOf(key, source), 'value'));
}

/** A copy of `config` with the masks, or the values, in the secrets' places. */
export function withEach(config: unknown, secrets: Secret[], which: 'mask' | 'value'): unknown {
  const copy = structuredClone(config);
  for (const secret of secrets) {
    const place = placeOf(copy, secret.path);
    if (place) place.holder[place.key] = secret[which];
  }
  return copy;
}

/** Where `path` ends in `config`. Undefined where nothing is written there, as with a default. */
export function placeOf(
  config: unknown,
  [key, ...rest]: SettingPath,
): { holder: Record<string | number, unknown>; key: string | number } | undefined {
  if (typeof config !== 'object' || config === null || key === undefined || !Object.hasOwn(config, key))
    return;
  const holder = config as Record<string | number, unknown>;
  return rest.length === 0 ? { holder, key } : placeOf(holder[key], rest);
}

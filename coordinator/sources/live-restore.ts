import { errors } from '../errors.js';
import type { Device } from '../fleet/devices.js';
import { unpackSource, type Source } from '../fleet/sources.js';
import { acceptSource, type KeyedContext } from './accept.js';
import { pluginFor } from './catalog.js';

/**
 * The source that a live restore goes into: the snapshot's own, with `changes` to its settings.
 * The device's present source is not used, since it may by now name a service that nobody meant.
 */
export async function liveRestoreSource(
  context: KeyedContext,
  onto: Device,
  saved: Source,
  changes: Record<string, unknown> = {},
): Promise<Source> {
  const owner = { tenant_id: onto.tenant_id, device_id: onto._id };
  if (!(await pluginFor(context, owner, saved.plugin))?.live_restore) {
    throw errors.invalid_request(
      `live: the device has no plugin ${saved.plugin} that restores into a live service`,
    );
  }
  const fields = unpackSource(saved);
  const entries = Object.entries({ ...fields.config, ...changes }).filter(([key]) => changes[key] !== null);
  return acceptSource(
    context,
    owner,
    { ...fields, config: Object.fromEntries(entries) },
    [saved, ...onto.sources],
    [],
  );
}

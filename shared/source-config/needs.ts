import type { Need } from '../policy.js';
import type { MarkedSetting } from './marked.js';

/** What the device's policy must allow before a source with these settings is backed up. */
export function backupNeeds(settings: MarkedSetting[]): MarkedSetting[] {
  return settings.filter(({ role }) => role !== 'secret' && !role.startsWith('restore_'));
}

/** What it must allow before `plugin` restores into the live service. */
export function liveRestoreNeeds(plugin: string, settings: MarkedSetting[]): Need[] {
  // The data goes back where it was read from, so those paths are now written.
  const needs = settings.map((each): Need =>
    each.role === 'read_path' ? { ...each, role: 'restore_path' } : each,
  );
  return [{ role: 'live_restore', value: plugin }, ...needs.filter(({ role }) => role !== 'secret')];
}

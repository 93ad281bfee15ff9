import { api } from '../../api/client.js';

interface Destination {
  /** Why a restore to it would not start now. */
  obstacle: string | undefined;
  /** Where its owner lets a restore write, in a sentence. */
  allowance: string | undefined;
  restoresLive: boolean;
}

/** What is worth knowing of a device before restoring a plugin's snapshot to it. */
export function useDestination(id: string | null, plugin?: string): Destination {
  const options = { enabled: id !== null };
  const device = api.useQuery(
    'get',
    '/api/devices/{id}',
    { params: { path: { id: id ?? '' } } },
    options,
  ).data;
  const plugins = api.useQuery(
    'get',
    '/api/plugins',
    { params: { query: { device_id: id ?? '' } } },
    options,
  ).data;
  const request = { params: { path: { id: device?.agent_id ?? '' } } };
  const agent = api.useQuery('get', '/api/agents/{id}', request, { enabled: Boolean(device?.agent_id) }).data;
  const folders = agent?.policy?.restore_paths;
  const absence = device?.agent_id ? 'Its agent is offline' : 'It has no agent';
  return {
    obstacle: device?.online === false ? `${absence}, so the restore will wait.` : undefined,
    allowance:
      folders &&
      (folders.length > 0
        ? `The device allows restores into ${folders.join(', ')}.`
        : 'The device allows no such restore until its owner adds a folder to restore_paths in policy.json.'),
    restoresLive: plugins?.items.some(({ name, live_restore }) => name === plugin && live_restore) ?? false,
  };
}

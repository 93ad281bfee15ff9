import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { identityFile } from '../../agent/state/identity.js';
import type { LinkView, PersonView } from '../../coordinator/api/routes/people.js';
import { POLL_INTERVAL } from '../../coordinator/cli/client.js';
import { adminTokenPath, hostAndPort, readSettings, type Settings } from '../../coordinator/settings.js';
import { SECOND } from '../../shared/clock.js';
import { AdminApi } from './api.js';
import { startErrors } from './errors.js';
import { shellQuoted, type Programs } from './programs.js';

const CUSTOMER = 'Local';
const OWNER = { email: 'admin@localhost', name: 'Admin', role: 'admin' };
const NIGHTLY = '0 2 * * *';

export interface LocalCoordinator {
  api: AdminApi;
  settings: Settings;
  /** A shell word that gives the admin token, which is itself never printed. */
  tokenSource: string;
}

export interface LocalDevice {
  tenant: string;
  route(action?: string): string;
}

export async function startCoordinator(programs: Programs): Promise<LocalCoordinator> {
  const settings = readSettings(programs.env);
  const url = settings.localUrl;
  const health = (): Promise<Response | undefined> =>
    fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5 * SECOND) }).catch(() => undefined);

  if (await health()) throw startErrors.start_port_taken(url);
  programs.startService('coordinator');
  while (!(await health())?.ok) await sleep(POLL_INTERVAL);

  const tokenFile = adminTokenPath(settings.stateDir);
  return {
    api: new AdminApi(url, settings.adminToken ?? readFileSync(tokenFile, 'utf8').trim()),
    settings,
    tokenSource: settings.adminToken ? '$BKP_ADMIN_TOKEN' : `$(cat ${shellQuoted(tokenFile)})`,
  };
}

/** A one-time link into the console, for an admin who is made the first time. */
export async function signInLink(api: AdminApi): Promise<string> {
  const namesakes = await api.list<PersonView>(`/api/people?email=${OWNER.email}`);
  const owner = namesakes.find(({ tenant }) => tenant === null);
  const made = owner
    ? api.call<LinkView>('POST', `/api/people/${owner.id}/link`)
    : api.call<LinkView>('POST', '/api/people', OWNER);
  return (await made).link;
}

/** Makes what is missing of customer, device and enrolment, and keeps what an earlier run made. */
export async function enrollThisMachine(programs: Programs, api: AdminApi): Promise<LocalDevice> {
  type Named = { id: string; name: string };
  const { id: tenant } = await api.findOrCreate<Named>('/api/tenants', CUSTOMER);
  const devices = `/api/devices?tenant=${tenant}`;
  const folder = programs.env.BKP_AGENT_DIR;
  const identity = identityFile(folder).read();
  const { id } = await api.findOrCreate<Named>(devices, identity?.device_name ?? hostname(), {
    schedule: NIGHTLY,
  });
  const route = (action = ''): string => `/api/devices/${id}${action}?tenant=${tenant}`;

  // A folder that the user named may be a real agent's, whose identity is not ours to replace.
  if (identity && identity.device_id !== id && process.env.BKP_AGENT_DIR) {
    throw startErrors.start_enrolled_elsewhere(folder);
  }
  const { publicHost, port } = readSettings(programs.env).agents;
  if (identity?.device_id !== id || identity.coordinator !== hostAndPort(publicHost, port)) {
    const { token } = await api.call<{ token: string }>('POST', route('/enrollment'));
    await programs.bkp(['enroll', '--force'], token);
    console.log('Enrolled this machine.');
  }
  return { tenant, route };
}

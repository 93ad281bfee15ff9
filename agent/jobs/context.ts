import type { RunnerHost } from '../../plugins/runner/host.js';
import type { Source } from '../../plugins/runner/source.js';
import { MINUTE } from '../../shared/clock.js';
import type { Lease, Source as SourceMessage } from '../../shared/generated/bkp/v1/job.js';
import type { Limits } from '../../shared/network/rate.js';
import { agentErrors } from '../errors.js';
import { openManagedRepository, type ManagedRepository } from '../repository/managed.js';
import { readIdentity } from '../state/identity.js';
import type { Reporter } from './reporter.js';

/** How long an attempt waits out a broken link. After that the coordinator queues the job again. */
const PATIENCE = 5 * MINUTE;

/** What an attempt works with, inside its process. */
export interface JobContext {
  folder: string;
  lease: Lease;
  limits: Limits;
  host: RunnerHost;
  reporter: Reporter;
}

/** Runs `work` on the repository of `deviceId`, or on this device's own if that is empty. */
export async function withRepository(
  { folder, lease, limits, host, reporter }: JobContext,
  deviceId: string,
  work: (managed: ManagedRepository) => Promise<void>,
): Promise<void> {
  const identity = readIdentity(folder);
  const managed = await openManagedRepository(
    identity,
    { deviceId: deviceId || identity.device_id, lease },
    {
      patience: PATIENCE,
      limits,
      signal: host.signal,
      onProgress: () => reporter.advance(),
      onFailure: (error) => host.log.debug(`A request failed: ${error.message}`),
    },
  );
  try {
    await work(managed);
  } finally {
    managed.close();
  }
}

export function parseSource({ name, plugin, configJson }: SourceMessage): Source {
  try {
    return { name, plugin, config: JSON.parse(configJson) as unknown };
  } catch {
    throw agentErrors.job_invalid(`the settings of source ${name} are not JSON`);
  }
}

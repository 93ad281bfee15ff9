import { createLogger } from '../shared/log.js';
import { Agent } from './agent.js';
import { readPolicy } from './policy.js';
import { agentFolder, makePrivate } from './state/folder.js';
import { readIdentity } from './state/identity.js';
import { lockAgent, lockJobs } from './state/lock.js';

/** `bkp agent`: takes the folder, and serves until it is told to stop. The locks go with the process. */
export async function serve(): Promise<void> {
  const folder = agentFolder();
  const { device_id } = readIdentity(folder);
  // A mistake in the policy is better reported now than by the next job.
  readPolicy(folder);
  makePrivate(folder);
  await lockAgent(folder);

  const log = createLogger('agent').child({ device_id });
  const jobsLock = await lockJobs(folder, {
    onFailure: () => log.info("Waiting for the last agent's jobs to end"),
  });
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stop.abort());
  await new Agent(folder, jobsLock, log, stop.signal).run();
  log.info('Stopped');
}

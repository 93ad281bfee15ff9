import { SECOND, systemClock } from '../shared/clock.js';
import { createLogger } from '../shared/log.js';
import type { Settings } from './settings.js';
import { stopSignal, Teardown } from './teardown.js';
import { startCoordinator } from './wiring.js';

const LAST_COPY_PATIENCE = 20 * SECOND;

/** Runs a coordinator as this process, until a signal or a failure to start ends it. */
export async function serve(settings: Settings): Promise<never> {
  const log = createLogger('coordinator');
  const teardown = new Teardown(log);
  const signaled = stopSignal();
  try {
    const starting = startCoordinator(settings, { clock: systemClock, log, teardown });
    const services = await Promise.race([starting, signaled.then(() => undefined)]);
    teardown.add(() => services?.selfBackup.copyChanges(), LAST_COPY_PATIENCE);
    log.info({ signal: await signaled }, 'Stopping');
  } finally {
    await teardown.run();
  }
  process.exit(0);
}

import { systemClock } from '../shared/clock.js';
import { createLogger } from '../shared/log.js';
import type { Settings } from './settings.js';
import { Teardown } from './teardown.js';
import { startCoordinator } from './wiring.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs a coordinator as this process, until a signal or a failure to start ends it. */
export async function serve(settings: Settings): Promise<never> {
  const log = createLogger('coordinator');
  const teardown = new Teardown(log);
  // The listeners stay: npm passes Ctrl-C on a second time, which must not cut the shutdown short.
  const signaled = new Promise((resolve) => STOP_SIGNALS.forEach((signal) => process.on(signal, resolve)));
  try {
    await Promise.race([startCoordinator(settings, { clock: systemClock, log, teardown }), signaled]);
    log.info({ signal: await signaled }, 'Stopping');
  } finally {
    await teardown.run();
  }
  process.exit(0);
}

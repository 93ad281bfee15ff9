import { systemClock } from '../../shared/clock.js';
import { printable } from '../../shared/filesystem/byte-path.js';
import { createLogger } from '../../shared/log.js';
import { errors } from '../errors.js';
import type { Settings } from '../settings.js';
import { stopSignal, Teardown } from '../teardown.js';
import { recover } from './recover.js';
import { describeReport, possibleLosses } from './report.js';

/** `bkp-coordinator recover`. However it ends, it stops the private mongod that it started. */
export async function runRecover(
  settings: Settings,
  { before, json }: { before?: Date; json?: boolean },
): Promise<void> {
  const log = createLogger('coordinator');
  const teardown = new Teardown(log);
  const interrupted = stopSignal().then(() => Promise.reject(errors.recovery_unfinished()));
  try {
    const report = await Promise.race([
      recover(settings, { clock: systemClock, log, teardown }, before),
      interrupted,
    ]);
    const may_be_lost = possibleLosses(report)
      .map((line) => line.trim())
      .join(' ');
    console.log(
      json
        ? JSON.stringify({ ...report, may_be_lost }, null, 2)
        : describeReport(report).map(printable).join('\n'),
    );
  } finally {
    await teardown.run();
  }
}

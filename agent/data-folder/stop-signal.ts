import { errors } from '../../plugins/builtin/data-folder/errors.js';

/** Aborts when the process is asked to end, which leaves it time to resume a queue and tidy up. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(name, () => stop.abort(errors.interrupted()));
  return stop.signal;
}

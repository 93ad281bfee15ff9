import { messageOf } from '../../shared/coded-error.js';
import type { Logger } from '../../shared/log.js';

/** For state that the agent can do without: a full disk or a damaged file must not stop its backups. */
export function ifPossible<T>(log: Logger, access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    log.warn(messageOf(error));
    return undefined;
  }
}

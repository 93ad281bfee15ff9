import { BkpError, isPermanent, messageOf } from '../../shared/coded-error.js';
import type { Failure } from '../../shared/generated/bkp/v1/job.js';
import { MAX_RESULT_MESSAGE_LENGTH } from '../../shared/protocol.js';
import { AttemptOver } from '../link/calls.js';

export function shortened(message: string, length = MAX_RESULT_MESSAGE_LENGTH): string {
  if (message.length <= length) return message;
  return `${message.slice(0, length - 1).toWellFormed()}…`;
}

/** `source` is empty where the whole job failed. What we did not foresee is worth another attempt. */
export function failureOf(source: string, error: unknown): Failure {
  const code = error instanceof BkpError || error instanceof AttemptOver ? error.code : 'job_failed';
  return { source, code, message: shortened(messageOf(error)), permanent: isPermanent(error) };
}

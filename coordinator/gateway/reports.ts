import type * as wire from '../../shared/generated/bkp/v1/job.js';
import type { Heartbeat, Hello } from '../../shared/generated/bkp/v1/link.js';
import { policySchema, type Policy } from '../../shared/policy.js';
import {
  LOG_LEVELS,
  MAX_LOG_LINE_LENGTH,
  MAX_LOG_LINES,
  MAX_RESULT_MESSAGE_LENGTH,
  MAX_RESULT_MESSAGES,
} from '../../shared/protocol.js';
import type { Agent } from '../fleet/agents.js';
import type { Report } from '../fleet/heartbeats.js';
import { MAX_SOURCES } from '../fleet/sources.js';
import type { Progress } from '../jobs/job.js';
import type { Lease } from '../jobs/lease.js';
import type { ReportedLog } from '../jobs/logs.js';
import type { Ending } from '../jobs/outcome.js';

// What an agent reports is cut to size here rather than refused: a refused result would be sent forever.

export const MAX_LABEL_LENGTH = 255;
const MAX_NAME_LENGTH = 100;
const MAX_POLICY_LENGTH = 64 * 1024;
const LAST_TIME = Date.UTC(9999, 0);

/** A snapshot holds no more, and one forged size must not swamp a customer's figures without limit. */
const MAX_SOURCE_BYTES = 2 ** 50;

/** A copy, since a slice would keep all of a huge text in memory. It also mends a character that was cut in two. */
const cut = (text: string, length: number): string => Buffer.from(text.slice(0, length)).toString();

/** The device comes from the certificate, so an agent can only ever name its own attempts. */
export function leaseFrom(agent: Agent, lease: wire.Lease | undefined): Lease {
  return {
    deviceId: agent.device_id,
    jobId: cut(lease?.jobId ?? '', MAX_NAME_LENGTH),
    fence: lease?.fence ?? 0,
  };
}

export function factsFrom(hello: Hello): Pick<Agent, 'version' | 'hostname' | 'platform' | 'policy'> {
  return {
    version: cut(hello.version, MAX_LABEL_LENGTH),
    hostname: cut(hello.hostname, MAX_LABEL_LENGTH),
    platform: cut(hello.platform, MAX_LABEL_LENGTH),
    policy: policyFrom(hello.policyJson),
  };
}

export function reportFrom({ workingCopies, policyJson }: Heartbeat): Report {
  const working_copies = workingCopies.slice(0, MAX_SOURCES).map(({ source, bytes }) => ({
    source: cut(source, MAX_NAME_LENGTH),
    bytes: Math.min(bytes, MAX_SOURCE_BYTES),
  }));
  return {
    ...(working_copies.length > 0 && { working_copies }),
    ...(policyJson !== '' && { policy: policyFrom(policyJson) }),
  };
}

export function progressFrom(progress: wire.Progress): Progress {
  return {
    steps: progress.steps,
    source: cut(progress.source, MAX_NAME_LENGTH),
    phase: cut(progress.phase, MAX_NAME_LENGTH),
    files_done: progress.filesDone,
    bytes_done: progress.bytesDone,
    bytes_total: progress.bytesTotal,
  };
}

export function logFrom({ lines, written }: wire.AttemptLog): ReportedLog {
  return {
    written,
    lines: lines.slice(0, MAX_LOG_LINES).map(({ time, level, source, message }) => ({
      time: new Date(Math.min(time, LAST_TIME)),
      level: LOG_LEVELS.find((known) => known === level) ?? 'info',
      source: cut(source, MAX_NAME_LENGTH),
      message: cut(message, MAX_LOG_LINE_LENGTH),
    })),
  };
}

export function endingFrom(result: wire.JobResult): Ending {
  const to = cut(result.restoredTo, MAX_RESULT_MESSAGE_LENGTH);
  return {
    how: 'reported',
    failures: result.failures.slice(0, MAX_RESULT_MESSAGES).map(({ source, code, message, permanent }) => ({
      source: cut(source, MAX_NAME_LENGTH),
      code: cut(code, MAX_NAME_LENGTH),
      message: cut(message, MAX_RESULT_MESSAGE_LENGTH),
      permanent,
    })),
    warnings: linesFrom(result.warnings),
    left_out: linesFrom(result.leftOut),
    restored: to === '' ? undefined : { to, files: result.filesRestored, bytes: result.bytesRestored },
  };
}

/** Null if it cannot be understood, as when the agent is newer than we are. */
function policyFrom(json: string): Policy | null {
  try {
    return json.length > MAX_POLICY_LENGTH ? null : policySchema.parse(JSON.parse(json));
  } catch {
    return null;
  }
}

function linesFrom(lines: string[]): string[] {
  return lines.slice(0, MAX_RESULT_MESSAGES).map((text) => cut(text, MAX_RESULT_MESSAGE_LENGTH));
}

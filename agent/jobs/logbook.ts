import { SECOND } from '../../shared/clock.js';
import type { AttemptLog, Lease, LogLine } from '../../shared/generated/bkp/v1/job.js';
import { MAX_LOG_LINE_LENGTH, MAX_LOG_LINES, type LogLevel } from '../../shared/protocol.js';
import { shortened } from './failure.js';

const SENDING_INTERVAL = 3 * SECOND;

export function logLine(level: LogLevel, source: string, message: string): LogLine {
  return { time: Date.now(), level, source, message: shortened(message, MAX_LOG_LINE_LENGTH) };
}

/** An attempt's log. The agent keeps it, since the lines before a crash or a hang are the ones that matter. */
export class Logbook {
  private readonly lines: LogLine[] = [];
  private written = 0;
  private sending: NodeJS.Timeout | undefined;

  constructor(
    private readonly lease: Lease,
    private readonly send: (log: AttemptLog) => void,
  ) {}

  /** A long log keeps its start and its end. */
  add(line: LogLine): void {
    if (this.lines.length === MAX_LOG_LINES) this.lines.splice(MAX_LOG_LINES / 2, 1);
    this.lines.push(line);
    this.written++;
    this.sending ??= setTimeout(() => this.send(this.take()), SENDING_INTERVAL).unref();
  }

  /** All of it so far, which the caller sends. */
  take(): AttemptLog {
    clearTimeout(this.sending);
    this.sending = undefined;
    return { lease: this.lease, lines: [...this.lines], written: this.written };
  }
}

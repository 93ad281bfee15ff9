import { addAbortListener } from 'node:events';
import { finished } from 'node:stream/promises';
import { LONGEST_TIMER, SECOND } from '../../shared/clock.js';
import { KIB } from '../../shared/sizes.js';
import { pluginErrors } from '../errors.js';
import type { ExecOptions } from '../sdk/index.js';
import { ProcessGroup, type Ending } from './process-group.js';
import type { Secrets } from './secrets.js';

const KEPT_STDERR = 64 * KIB;
const LAST_WORDS = 1000;
/** How long to wait for the end of output that something in the background may be holding open. */
const DRAINING_TIME = SECOND;

export interface Surroundings {
  signal: AbortSignal;
  secrets: Secrets;
  progress(): void;
}

/** One run of a program: its input, its last words, its time limit and its verdict. */
export class Program {
  readonly group: ProcessGroup;
  /** The exit code of a success. Settles only once the program has ended, or been killed with its group. */
  readonly outcome: Promise<number>;
  private readonly stopping = new AbortController();
  private errorText = '';

  constructor(
    private readonly label: string,
    argv: string[],
    private readonly options: ExecOptions,
    private readonly around: Surroundings,
    /** What to quote if it fails without a word on standard error. */
    private readonly otherWords: () => string = () => '',
  ) {
    // Our own settings include the repository's password.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('BKP_'));
    const env = { ...Object.fromEntries(inherited), ...options.env };
    this.group = new ProcessGroup(argv, { env, cwd: options.cwd });
    this.collectErrors();
    this.feed().catch((error: unknown) => this.stop(error));
    this.outcome = this.supervise();
    this.outcome.catch(() => undefined);
  }

  get stderr(): string {
    return this.around.secrets.scrub(this.errorText);
  }

  get stopped(): boolean {
    return this.stopping.signal.aborted || this.around.signal.aborted;
  }

  stop(reason: unknown = new Error(`${this.label} was stopped.`)): void {
    this.stopping.abort(reason);
  }

  /** Waits for the end of one of its outputs, though not for a service that it started. */
  drain(name: 'stdout' | 'stderr'): Promise<void> {
    return finished(this.group[name], { signal: AbortSignal.timeout(DRAINING_TIME) }).catch(() => undefined);
  }

  private async supervise(): Promise<number> {
    const { timeoutSeconds, successCodes = [0] } = this.options;
    const { signal } = this.stopping;
    const canceled = addAbortListener(this.around.signal, () => this.stop(this.around.signal.reason));
    const timers = timeoutSeconds === undefined ? [] : this.allow(timeoutSeconds);
    try {
      const stopped = new Promise<undefined>((resolve) => addAbortListener(signal, () => resolve(undefined)));
      const ending = await Promise.race([this.group.ended, stopped]);
      if (!ending) throw signal.reason;
      await this.drain('stderr');
      if (ending.code === null || !successCodes.includes(ending.code)) throw this.failure(describe(ending));
      signal.throwIfAborted();
      return ending.code;
    } catch (error) {
      this.stop(error);
      await this.group.kill();
      this.group.close();
      throw error;
    } finally {
      canceled[Symbol.dispose]();
      for (const timer of timers) clearTimeout(timer);
    }
  }

  private allow(seconds: number): NodeJS.Timeout[] {
    const expire = (): void => this.stop(this.failure(`took more than its ${seconds} s`));
    return [
      setTimeout(expire, Math.min(seconds * SECOND, LONGEST_TIMER)),
      setInterval(() => this.around.progress(), SECOND),
    ];
  }

  private async feed(): Promise<void> {
    const { input = '' } = this.options;
    const { stdin } = this.group;
    for await (const piece of typeof input === 'string' || input instanceof Uint8Array ? [input] : input) {
      if (await new Promise((resolve) => stdin.write(piece, resolve))) return;
      this.around.progress();
    }
    stdin.destroy();
  }

  private collectErrors(): void {
    const { onStderr } = this.options;
    let unfinished = '';
    const pass = (lines: string[]): void => {
      for (const line of lines) if (line.trim() !== '') onStderr?.(this.around.secrets.scrub(line));
    };
    this.group.stderr.setEncoding('utf8').on('end', () => pass([unfinished]));
    this.group.stderr.on('data', (text: string) => {
      this.errorText = (this.errorText + text).slice(-KEPT_STDERR);
      const lines = (unfinished + text).split('\n');
      unfinished = lines.pop()!.slice(-KEPT_STDERR);
      pass(lines);
    });
  }

  private failure(ending: string): Error {
    // Scrubbed before it is cut, since half a secret would no longer be recognised.
    const words = this.stderr.trim() || this.around.secrets.scrub(this.otherWords()).trim();
    return pluginErrors.program_failed(this.label, ending, words.slice(-LAST_WORDS).toWellFormed());
  }
}

function describe({ code, signal }: Ending): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

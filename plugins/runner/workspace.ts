import { mkdirSync, writeFileSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf } from '../../shared/coded-error.js';
import type { Need } from '../../shared/policy.js';
import { KIB } from '../../shared/sizes.js';
import { pluginErrors } from '../errors.js';
import type { Log, Step, StepContext } from '../sdk/index.js';
import { createExec } from './exec.js';
import type { RunnerHost } from './host.js';
import type { Program } from './program.js';
import { removeScratch } from './scratch.js';
import { Secrets } from './secrets.js';
import type { LoadedSource } from './source.js';

const MAX_SECRET_FILE = 64 * KIB;

/** What the steps of one run share and must not leave behind: secrets, programs and the scratch folder. */
export class Workspace {
  readonly secrets: Secrets;
  private readonly running = new Set<Program>();

  constructor(
    private readonly source: LoadedSource,
    private readonly host: RunnerHost,
  ) {
    this.secrets = new Secrets(source);
    host.onSecrets?.(this.secrets);
  }

  contextOf(step: Step, signal: AbortSignal): StepContext<unknown> {
    const { host, secrets, running } = this;
    const { name, config } = this.source;
    const progress = (): void => host.onProgress(name, step);
    const logger = host.log.child({ source: name, step });
    const logAt = (level: keyof Log) => (message: string) => {
      const scrubbed = secrets.describe(message);
      logger[level](scrubbed);
      if (level !== 'debug') host.onLog?.(level, name, scrubbed);
    };
    const scratch = (): string => {
      mkdirSync(host.scratch, { recursive: true, mode: 0o700 });
      return host.scratch;
    };
    return {
      source: name,
      config,
      signal,
      log: { debug: logAt('debug'), info: logAt('info'), warn: logAt('warn'), error: logAt('error') },
      exec: createExec({ signal, secrets, running, progress, confirm: (need) => this.confirm(need, step) }),
      warn: (message) => host.onWarning(name, secrets.describe(message)),
      progress,
      scratch,
      privateFile(file, content) {
        const path = join(scratch(), basename(file));
        writeFileSync(path, content, { mode: 0o600 });
        return path;
      },
      readSecret: (path) => this.readSecret(path, step),
    };
  }

  /** Waits until the programs that were told to stop are gone. */
  async programsStopped(): Promise<void> {
    const stopped = [...this.running].filter((program) => program.stopped);
    await Promise.allSettled(stopped.map((program) => program.outcome));
  }

  async close(): Promise<void> {
    for (const program of this.running) program.stop();
    await this.programsStopped();
    for (const { group } of this.running) group.close();
    try {
      await removeScratch(this.host.scratch);
    } catch (error) {
      this.host.onWarning(this.source.name, `The scratch folder could not be removed: ${messageOf(error)}`);
    }
  }

  private confirm(need: Need, step: Step): void {
    const isSetting = this.source.marked.some(
      ({ role, value }) => role === need.role && value === need.value,
    );
    // These settings were allowed when the source was paused. A policy tightened since must not keep it so.
    if (step === 'resume' && isSetting) return;
    // In a live restore, a line that is not one of the backup's own is a restore command.
    const isRestoreCommand = step === 'restore' && need.role === 'command' && !isSetting;
    this.host.confirm(isRestoreCommand ? { ...need, role: 'restore_command' } : need);
  }

  private async readSecret(path: string, step: Step): Promise<string> {
    this.confirm({ role: 'token_file', value: path }, step);
    try {
      const found = await stat(path);
      if (!found.isFile() || found.size > MAX_SECRET_FILE)
        throw new Error('it is not a file of at most 64 KiB');
      const secret = (await readFile(path, 'utf8')).replace(/\r?\n$/, '');
      if (secret === '') throw new Error('it is empty');
      this.secrets.add(secret);
      return secret;
    } catch (error) {
      throw pluginErrors.secret_file_unusable(path, messageOf(error));
    }
  }
}

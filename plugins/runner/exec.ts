import which from 'which';
import type { Need } from '../../shared/policy.js';
import { MIB } from '../../shared/sizes.js';
import { pluginErrors } from '../errors.js';
import type { Command, Exec, ExecOptions, ExecResult } from '../sdk/index.js';
import { Program, type Surroundings } from './program.js';

const KEPT_STDOUT = 4 * MIB;

export interface ExecSurroundings extends Surroundings {
  confirm(need: Need): void;
  /** The run's programs that have not been seen to their end. */
  running: Set<Program>;
}

export function createExec(around: ExecSurroundings): Exec {
  function start(command: Command, options: ExecOptions, otherWords?: () => string): Program {
    around.signal.throwIfAborted();
    const isLine = 'shell' in command;
    around.confirm(
      isLine ? { role: 'command', value: command.shell } : { role: 'program', value: command[0] },
    );
    const [name, ...args] = isLine ? shellFor(command.shell) : command;
    if (args.some((argument) => around.secrets.showIn(argument)))
      throw pluginErrors.secret_in_arguments(name);
    // On our own PATH, not on one in `env`: this is the program that the policy meant.
    const path = which.sync(name, { nothrow: true });
    if (!path) throw pluginErrors.program_missing(name, options.install);
    const program = new Program(isLine ? 'The command' : name, [path, ...args], options, around, otherWords);
    around.running.add(program);
    return program;
  }

  async function finish(program: Program): Promise<void> {
    program.stop();
    await program.outcome.then(
      () => program.group.release(),
      () => undefined,
    );
    around.running.delete(program);
  }

  async function run(command: Command, options: ExecOptions = {}): Promise<ExecResult> {
    let stdout = '';
    const program = start(command, options, () => stdout);
    program.group.stdout.setEncoding('utf8').on('data', (text: string) => {
      stdout += text;
      if (stdout.length > 2 * KEPT_STDOUT) stdout = stdout.slice(-KEPT_STDOUT);
      around.progress();
    });
    try {
      const [code] = await Promise.all([
        program.outcome,
        program.group.ended.then(() => program.drain('stdout')),
      ]);
      return { stdout: stdout.slice(-KEPT_STDOUT), stderr: program.stderr, code };
    } finally {
      await finish(program);
    }
  }

  async function* stream(command: Command, options: ExecOptions = {}): AsyncGenerator<Buffer> {
    const program = start(command, options);
    try {
      try {
        for await (const piece of program.group.stdout as AsyncIterable<Buffer>) {
          around.progress();
          yield piece;
        }
      } catch (error) {
        // Output is cut off when the program fails, and why it failed is the better message.
        if (program.stopped) await program.outcome;
        throw error;
      }
      await program.outcome;
    } finally {
      await finish(program);
    }
  }

  return Object.assign(run, { stream });
}

/** Without `pipefail`, `dump | gzip` would succeed with half a dump. A shell that lacks it says so and fails. */
function shellFor(line: string): [string, ...string[]] {
  const strictly = ['-e', '-o', 'pipefail', '-c', '--', line];
  return which.sync('bash', { nothrow: true }) ? ['bash', '--norc', ...strictly] : ['sh', ...strictly];
}

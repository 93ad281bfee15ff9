import { spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { SECOND } from '../../shared/clock.js';
import { openPipe } from '../../shared/filesystem/linux/pipe.js';
import { passPriorityToSession } from '../../shared/filesystem/linux/priority.js';

/** Between being asked to end and being killed. */
const TERMINATION_TIME = 2 * SECOND;

// Leaves a guard in the group, and then becomes the program. The guard waits on descriptor 3, whose other
// end only we hold. If that closes without a word, as when we are killed, it kills the group.
const GUARDED = `
( trap '' TERM; exec /bin/sh -c 'read -r _ || kill -s KILL 0' <&3 >/dev/null 2>&1 & )
exec "$@" 3<&-`;

export interface Ending {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** A program in a process group of its own, which cannot outlive this process unless it is released. */
export class ProcessGroup {
  readonly stdin: Socket;
  readonly stdout: Socket;
  readonly stderr: Socket;
  /** When the program itself has ended. Rejects if it could not be started. */
  readonly ended: Promise<Ending>;
  private readonly lifeline: Writable;
  private readonly pid: number | undefined;

  constructor(argv: string[], options: { env: NodeJS.ProcessEnv; cwd?: string }) {
    const [input, output, errors, guard] = [openPipe(), openPipe(), openPipe(), openPipe()];
    const theirs = [input.read, output.write, errors.write, guard.read];
    this.stdin = ourEnd(input.write, false);
    this.stdout = ourEnd(output.read, true);
    this.stderr = ourEnd(errors.read, true);
    this.lifeline = ourEnd(guard.write, false);
    try {
      const child = spawn('/bin/sh', ['-c', GUARDED, 'bkp', ...argv], {
        ...options,
        stdio: theirs,
        detached: true,
      });
      this.pid = child.pid;
      if (child.pid !== undefined) passPriorityToSession(child.pid);
      this.ended = new Promise((resolve, reject) => {
        child.on('error', reject).on('exit', (code, signal) => resolve({ code, signal }));
      });
    } catch (error) {
      this.close();
      throw error;
    } finally {
      for (const descriptor of theirs) closeSync(descriptor);
    }
  }

  /** Lets whatever the program left in the background live on. */
  async release(): Promise<void> {
    await new Promise((resolve) => this.lifeline.write('\n', resolve));
    this.close();
  }

  async kill(): Promise<void> {
    this.signal('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), TERMINATION_TIME);
    await this.ended.catch(() => undefined);
    clearTimeout(timer);
    this.signal('SIGKILL');
  }

  close(): void {
    for (const end of [this.stdin, this.stdout, this.stderr, this.lifeline]) end.destroy();
  }

  private signal(name: NodeJS.Signals): void {
    try {
      if (this.pid !== undefined) process.kill(-this.pid, name);
    } catch {
      // The group is empty already.
    }
  }
}

function ourEnd(fd: number, readable: boolean): Socket {
  // A broken pipe means that the program has ended, and how it did is the better message.
  return new Socket({ fd, readable, writable: !readable }).on('error', () => undefined);
}

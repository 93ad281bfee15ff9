import { existsSync, readFileSync } from 'node:fs';
import { until } from '../processes.js';
import { tool } from '../programs.js';

/** A system call that succeeded. Its arguments are as strace prints them. */
export interface Call {
  name: string;
  args: string[];
  result: string;
  /** The trace's lines at which it was entered, and left. */
  start: number;
  end: number;
}

// With a "?", strace passes over a call that this processor's kernel lacks.
const CALLS =
  '?open openat ?mkdir mkdirat ?link linkat ?symlink symlinkat ?rename ?renameat renameat2 ?unlink unlinkat ' +
  '?rmdir write writev pwrite64 pwritev pwritev2 ftruncate copy_file_range sendfile fsync fdatasync syncfs';

/** A launcher that notes the file calls of all threads and children. The program keeps its process id. */
export function tracingInto(file: string) {
  const printing = ['--decode-fds=path', '--strings-in-hex=all', '--string-limit=16777216', '--signal=none'];
  const following = ['--daemonize', '--follow-forks', '--seccomp-bpf', '--quiet=attach'];
  return [tool('strace'), ...following, ...printing, `--trace=${CALLS.replaceAll(' ', ',')}`, '-o', file];
}

/** Waits until the traced program has ended. */
export async function readTrace(file: string) {
  const trace = await until(() => {
    const text = existsSync(file) ? readFileSync(file, 'latin1') : '';
    return new RegExp(`^${parseInt(text)} +\\+\\+\\+ `, 'm').test(text) && text;
  });
  const calls: Call[] = [];
  const begun = new Map<string, { text: string; start: number }>();
  for (const [end, line] of trace.split('\n').entries()) {
    const [heading = '', thread = '', resumed] = /^(\d+) +(<\.\.\. \w+ resumed>)?/.exec(line) ?? [];
    const { text: before, start } = resumed ? begun.get(thread)! : { text: '', start: end };
    const text = before + line.slice(heading.length);
    if (text.endsWith(UNFINISHED)) begun.set(thread, { text: text.slice(0, -UNFINISHED.length), start });
    const [, name, args, result] = /^(\w+)\((.*)\) += (\d.*)$/.exec(text) ?? [];
    if (name) calls.push({ name, args: joinVectors(args).split(', '), result, start, end });
  }
  return calls;
}

const UNFINISHED = ' <unfinished ...>';

/** The parts of a `writev` become one string. */
function joinVectors(args: string) {
  return args.replace(
    /\[\{.*\}\]/,
    (vector) =>
      `"${vector
        .match(/"[^"]*"/g)!
        .join('')
        .replaceAll('"', '')}"`,
  );
}

/** What a quoted string holds, or the path behind a descriptor. */
export function bytesIn(arg: string) {
  return Buffer.from(/["<]([\\x0-9a-f]*)[">]/.exec(arg)?.[1].replaceAll('\\x', '') ?? '', 'hex');
}

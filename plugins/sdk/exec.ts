/** A program with its arguments, which no shell sees; or a line for the shell. */
export type Command =
  | readonly [program: string, ...args: string[]]
  /** Runs under `bash -e -o pipefail`, so that a failure anywhere in the line fails it. */
  | { shell: string };

export interface ExecOptions {
  /** Added to the device's environment, from which `BKP_*` is removed. Secrets may go here. */
  env?: Record<string, string | undefined>;
  /** Standard input; else it is empty. If the stream throws, the program is killed and never sees its end. */
  input?: string | Uint8Array | AsyncIterable<Uint8Array | string>;
  cwd?: string;
  /** What to install if the program is missing, for the error: `the postgresql-client package`. */
  install?: string;
  /**
   * Kills the program after this long. Until then the job counts as making progress even while the
   * program is silent. Without it only input and output count, and a silent job loses its lease.
   */
  timeoutSeconds?: number;
  /** Exit codes that mean success. By default only 0. */
  successCodes?: number[];
  /** Gets each line of standard error, scrubbed of secrets. Pass `context.warn` to surface them. */
  onStderr?: (line: string) => void;
}

export interface ExecResult {
  /** The last 4 MiB at most, as it was written. For data, use `stream`. */
  stdout: string;
  /** The last 64 KiB at most, scrubbed of secrets. */
  stderr: string;
  code: number;
}

/**
 * Runs programs, as far as the device's policy allows: a program must be in its `programs`, a shell line
 * in its `commands` or, for a live restore, `restore_commands`. Take them from `field.program()` and
 * `field.command()` settings, so that a forbidden source is flagged when it is saved.
 *
 * A program that dies or exits with a failure throws, with its last words. It has a process group of its
 * own, which is killed on a cancel, on a timeout, when the run ends, and when the job itself is killed.
 * What a successful program left in the background, such as a restarted service, lives on.
 *
 * A secret among the arguments is refused, since every user can read those. Pass it by `env`, by `input`,
 * or in a `context.privateFile`.
 */
export interface Exec {
  /** Runs it to its end. */
  (command: Command, options?: ExecOptions): Promise<ExecResult>;
  /**
   * Its standard output, to be read once: `streams: [{ name: 'db.sql', data: exec.stream([…]) }]`.
   * It starts when first read, and is killed if the reader stops. The stream ends only after the program
   * has succeeded and throws otherwise, so half a dump is never a snapshot.
   */
  stream(command: Command, options?: ExecOptions): AsyncIterable<Buffer>;
}

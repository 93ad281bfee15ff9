/** A failure that we expected could happen. Its message says what happened and what to do. */
export class BkpError extends Error {
  override readonly name = 'BkpError';

  constructor(
    readonly code: string,
    message: string,
    /** True where trying again cannot help until a person changes something. */
    readonly permanent: boolean = true,
  ) {
    super(message);
  }
}

type Messages = Record<string, (...details: never[]) => string>;
type Catalogue<M extends Messages> = { [Code in keyof M]: (...details: Parameters<M[Code]>) => BkpError };

/** Turns messages, keyed by error code, into functions that make the errors. */
export function catalogue<M extends Messages>(messages: M, kind: { permanent: boolean }): Catalogue<M> {
  const makers = Object.entries(messages).map(([code, message]) => [
    code,
    (...details: never[]) => new BkpError(code, message(...details), kind.permanent),
  ]);
  return Object.fromEntries(makers) as Catalogue<M>;
}

/** Whether `error` carries one of these codes, be it ours or the system's (`ENOENT`). */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

export function isPermanent(error: unknown): boolean {
  return error instanceof BkpError && error.permanent;
}

/** Whether it is known to be worth trying again. */
export function isPassing(error: unknown): error is BkpError {
  return error instanceof BkpError && !error.permanent;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

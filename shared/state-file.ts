import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { ZodType } from 'zod';
import { catalogue, hasCode, messageOf } from './coded-error.js';
import { describeIssues } from './schema-issues.js';

const errors = catalogue(
  {
    state_file_invalid: (path: string, cause: string) => `${path} cannot be used: ${cause}.`,
    state_file_unwritable: (path: string, cause: string) => `${path} cannot be written: ${cause}.`,
  },
  { permanent: true },
);

/** A small, private JSON file that carries its format's version and is replaced whole or not at all. */
export class StateFile<Content extends { version: number }> {
  constructor(
    readonly path: string,
    private readonly schema: ZodType<Content>,
  ) {}

  /** Undefined where there is no such file. */
  read(): Content | undefined {
    let json: unknown;
    try {
      json = JSON.parse(readFileSync(this.path, 'utf8'));
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return undefined;
      // The parser's message quotes the text, which may hold a key.
      const cause = error instanceof SyntaxError ? 'it is not valid JSON' : messageOf(error);
      throw errors.state_file_invalid(this.path, cause);
    }
    const parsed = this.schema.safeParse(json);
    if (parsed.success) return parsed.data;
    const otherVersion = parsed.error.issues.some(({ path }) => path[0] === 'version');
    const cause = otherVersion
      ? 'its "version" is not one that this release reads'
      : describeIssues(parsed.error);
    throw errors.state_file_invalid(this.path, cause);
  }

  /** Once this returns the content survives a power cut, unless it need not be `durable`. */
  write(content: Content, { durable = true } = {}): void {
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      const text = `${JSON.stringify(content, null, 2)}\n`;
      writeFileAtomic.sync(this.path, text, { mode: 0o600, fsync: durable });
      if (!durable) return;
      const folder = openSync(dirname(this.path), 'r');
      try {
        fsyncSync(folder);
      } finally {
        closeSync(folder);
      }
    } catch (error) {
      throw errors.state_file_unwritable(this.path, messageOf(error));
    }
  }
}

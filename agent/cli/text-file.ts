import { readFileSync } from 'node:fs';
import { messageOf } from '../../shared/coded-error.js';
import { usageErrors } from './errors.js';

/** A UTF-8 file that the user named, without any byte-order mark. */
export function readTextFile(path: string, purpose: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw usageErrors.file_unreadable(purpose, messageOf(error));
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw usageErrors.file_not_text(purpose, path);
  }
}

/**
 * One pattern a line, with `#` comments and `$VARIABLES`, as restic reads them. A variable that is not
 * set stays as written: expanded to nothing, `$CACHE/*` would exclude everything.
 */
export function readExcludeFile(path: string): string[] {
  return readTextFile(path, 'exclude file')
    .split(/\r\n?|\n/)
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) =>
      line.replace(/\$\$|\$\{(\w+)\}|\$(\w+)/g, (written, braced?: string, bare?: string) =>
        written === '$$' ? '$' : process.env[braced ?? bare!] || written,
      ),
    );
}

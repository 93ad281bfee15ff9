import { messageOf } from './coded-error.js';
import { displayPath, type BytePath } from './filesystem/byte-path.js';

const MAX_LISTED = 1000;

/** What went wrong with single files during a run. Past a limit they are only counted. */
export class Problems {
  count = 0;
  private readonly listed: string[] = [];

  add(path: BytePath, cause: unknown): void {
    if (this.count++ < MAX_LISTED) this.listed.push(`${displayPath(path)}: ${messageOf(cause)}`);
  }

  lines(): string[] {
    const unlisted = this.count - this.listed.length;
    return [...this.listed.toSorted(), ...(unlisted > 0 ? [`and ${unlisted} more`] : [])];
  }
}

import { messageOf } from '../../shared/coded-error.js';
import type { LoadedSource } from './source.js';

const MASK = '[secret]';
/** From this length on, a secret does not turn up inside other text by chance. */
const DISTINCT_LENGTH = 12;

/** A run's secrets, so that they can be kept out of whatever others may read. */
export class Secrets {
  /** Each secret in the spellings that programs echo it in, the longest first. */
  private spellings: string[] = [];
  private readonly settings: string[];
  private readonly secretSettings: string[];

  constructor({ config, marked }: Pick<LoadedSource, 'config' | 'marked'>) {
    this.settings = stringsIn(config);
    this.secretSettings = marked.filter(({ role }) => role === 'secret').map(({ value }) => value);
    for (const secret of this.secretSettings) this.add(secret);
  }

  add(secret: string): void {
    // Standard error is passed on line by line, so the lines of a key count on their own too.
    const lines = secret.split(/\r?\n/).filter((line) => line.length >= DISTINCT_LENGTH);
    const spellings = [
      secret,
      encodeURIComponent(secret.toWellFormed()),
      JSON.stringify(secret).slice(1, -1),
    ];
    const all = new Set([...this.spellings, ...spellings, ...lines].filter((each) => each !== ''));
    this.spellings = [...all].sort((a, b) => b.length - a.length);
  }

  scrub(text: string): string {
    // Masks are put in last, or a short secret would be found again inside them.
    const split = (parts: string[], secret: string): string[] => parts.flatMap((part) => part.split(secret));
    return this.spellings.reduce(split, [text]).join(MASK);
  }

  describe(error: unknown): string {
    return this.scrub(messageOf(error));
  }

  /** Whether a command-line argument gives a secret away. A user named like its password does not count. */
  showIn(argument: string): boolean {
    const count = (list: string[], secret: string): number =>
      list.filter((each) => each.includes(secret)).length;
    return this.spellings.some((secret) => {
      if (count(this.settings, secret) > count(this.secretSettings, secret)) return false;
      if (secret.length >= DISTINCT_LENGTH) return argument.includes(secret);
      return argument === secret || argument.endsWith(`=${secret}`) || argument.includes(`:${secret}@`);
    });
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

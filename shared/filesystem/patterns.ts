import { posix } from 'node:path';
import { errors } from '../errors.js';
import { toText, type BytePath } from './byte-path.js';
import { hasWildcards, nameMatcher } from './name-pattern.js';

export interface PatternOptions {
  /** Also take each name as written, so that a pasted path such as `/a/[1].txt` finds itself. */
  literalToo?: boolean;
  /** Match only the path named, not what lies below it. */
  exact?: boolean;
}

/** A place in the patterns. Those that start alike share their branches, so thousands cost what one does. */
class Branch {
  readonly byName = new Map<string, Branch>();
  readonly byWildcard = new Map<string, { matches: (name: string) => boolean; branch: Branch }>();
  /** Where a `**` leads. */
  anyDepth?: Branch;
  /** The positions of the patterns that end here. */
  readonly endings: number[] = [];
  /** Whether a pattern without `!` passes through here. */
  leadsToMatch = false;

  constructor(readonly takesAnyName = false) {}
}

/**
 * restic's patterns. `*`, `?` and `[a-z]` work within a name and `**` across names. A pattern with a
 * leading slash starts at the root, any other at any depth. `!` takes back what earlier ones matched.
 */
export class Patterns {
  private readonly root = new Branch();

  constructor(
    private readonly patterns: readonly string[],
    private readonly options: PatternOptions = {},
  ) {
    for (const [position, text] of patterns.entries()) if (text !== '') this.add(text, position);
  }

  get isEmpty(): boolean {
    return this.patterns.length === 0;
  }

  matches(path: BytePath): boolean {
    const decisive = this.matching(path).at(-1);
    return decisive !== undefined && !isNegated(decisive);
  }

  /** The patterns that fit the path, with or without `!`, in the order given. */
  matching(path: BytePath): string[] {
    if (this.isEmpty) return [];
    const positions = this.reachedBy(path).flatMap((branch) => branch.endings);
    return positions.sort((a, b) => a - b).map((position) => this.patterns[position]!);
  }

  /** False only where nothing below the directory can match. */
  mayMatchBelow(directory: BytePath): boolean {
    return this.reachedBy(directory).some((branch) => branch.leadsToMatch);
  }

  private reachedBy(path: BytePath): Branch[] {
    let reached: Branch[] = [];
    const reach = (branch: Branch | undefined): void => {
      if (!branch || reached.includes(branch)) return;
      reached.push(branch);
      // A `**` may also stand for no name at all.
      reach(branch.anyDepth);
    };
    reach(this.root);
    for (const name of toText(path).split('/').slice(1)) {
      const before = reached;
      reached = [];
      for (const from of before) {
        if (from.takesAnyName) reach(from);
        reach(from.byName.get(name));
        for (const { matches, branch } of from.byWildcard.values()) if (matches(name)) reach(branch);
      }
    }
    return reached;
  }

  private add(text: string, position: number): void {
    const path = posix.normalize(isNegated(text) ? text.slice(1) : text);
    const names = path.split('/').filter((name) => name !== '');
    if (!path.startsWith('/')) names.unshift('**');
    if (!this.options.exact) names.push('**');
    let branch = this.root;
    for (const name of names) {
      branch = this.grow(branch, name, text);
      branch.leadsToMatch ||= !isNegated(text);
    }
    branch.endings.push(position);
  }

  private grow(from: Branch, name: string, pattern: string): Branch {
    if (name === '**') return (from.anyDepth ??= new Branch(true));
    const known = from.byWildcard.get(name)?.branch ?? from.byName.get(name);
    if (known) return known;
    const branch = new Branch();
    const isLiteral = !hasWildcards(name) || this.options.literalToo;
    const matches = hasWildcards(name) ? nameMatcher(name) : undefined;
    if (!isLiteral && !matches)
      throw errors.pattern_invalid(
        pattern,
        'it has an unfinished "[" or "\\"; put "\\" before a literal one',
      );
    if (isLiteral) from.byName.set(name, branch);
    if (matches) from.byWildcard.set(name, { matches, branch });
    return branch;
  }
}

export function isNegated(pattern: string): boolean {
  return pattern.startsWith('!');
}

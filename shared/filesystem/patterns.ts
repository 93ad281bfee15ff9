import { posix } from 'node:path';
import { errors } from '../errors.js';
import { toText, type BytePath } from './byte-path.js';

/** One step of a pattern: it takes one item that passes the test, or any run of items. */
type Step = ((item: string) => boolean) | typeof ANY_RUN;
const ANY_RUN = Symbol('any run');

interface Pattern {
  steps: Step[];
  negated: boolean;
}

export interface PatternOptions {
  /** Also take each name as written, so that a pasted path such as `/a/[1].txt` finds itself. */
  literalToo?: boolean;
  /** Match only the path named, not what lies below it. */
  exact?: boolean;
}

/**
 * restic's patterns. `*`, `?` and `[a-z]` work within a name and `**` across names. A pattern with a
 * leading slash starts at the root, any other at any depth. `!` takes back what earlier ones matched.
 */
export class Patterns {
  private readonly patterns: Pattern[];

  constructor(patterns: readonly string[], options: PatternOptions = {}) {
    this.patterns = patterns.filter((text) => text !== '').map((text) => compile(text, options));
  }

  matches(path: BytePath): boolean {
    if (this.patterns.length === 0) return false;
    const names = textNames(path);
    const decisive = this.patterns.findLast(({ steps }) => matchSteps(steps, names));
    return decisive !== undefined && !decisive.negated;
  }

  /** False only where nothing below the directory can match. */
  mayMatchBelow(directory: BytePath): boolean {
    const names = textNames(directory);
    return this.patterns.some(({ steps, negated }) => {
      const firstRun = steps.indexOf(ANY_RUN);
      const fixed = Math.min(firstRun < 0 ? steps.length : firstRun, names.length);
      return !negated && matchSteps(steps.slice(0, fixed), names.slice(0, fixed));
    });
  }
}

function textNames(path: BytePath): string[] {
  return toText(path).split('/').slice(1);
}

function compile(text: string, { literalToo, exact }: PatternOptions): Pattern {
  const negated = text.startsWith('!');
  const path = posix.normalize(negated ? text.slice(1) : text);
  const steps = path
    .split('/')
    .filter((name) => name !== '')
    .map((name): Step => {
      if (name === '**') return ANY_RUN;
      const itself = (other: string): boolean => other === name;
      if (!/[*?[\\]/.test(name)) return itself;
      const letters = compileName(name);
      if (letters)
        return (other) => (literalToo === true && itself(other)) || matchSteps(letters, [...other]);
      if (literalToo) return itself;
      throw errors.pattern_invalid(text, 'it has an unfinished "[" or "\\"; put "\\" before a literal one');
    });
  if (!path.startsWith('/')) steps.unshift(ANY_RUN);
  if (!exact) steps.push(ANY_RUN);
  return { steps, negated };
}

const NAME_TOKEN = /\[(\^?)((?:\\.|[^\]\\])+)\]|\\(.)|([^[\\])/gsuy;
const CLASS_RANGE = /\\?(.)(?:-\\?(.))?/gsu;

function compileName(name: string): Step[] | undefined {
  const tokens = [...name.matchAll(NAME_TOKEN)];
  if (tokens.map(([token]) => token).join('') !== name) return undefined;
  return tokens.map(([, inverted, members, escaped, plain]): Step => {
    if (plain === '*') return ANY_RUN;
    if (plain === '?') return () => true;
    if (members === undefined) return (letter) => letter === (escaped ?? plain);
    const ranges = [...members.matchAll(CLASS_RANGE)];
    return (letter) =>
      ranges.some(([, low = '', high = low]) => low <= letter && letter <= high) !== (inverted === '^');
  });
}

/** Backtracks to the last run only, so no pattern takes exponential time as a regular expression could. */
function matchSteps(steps: Step[], items: string[]): boolean {
  let step = 0;
  let lastRun = -1;
  let runEnd = 0;
  for (let item = 0; item < items.length;) {
    const current = steps[step];
    if (current === ANY_RUN) {
      lastRun = step++;
      runEnd = item;
    } else if (current?.(items[item]!)) {
      step++;
      item++;
    } else if (lastRun >= 0) {
      step = lastRun + 1;
      item = ++runEnd;
    } else {
      return false;
    }
  }
  while (steps[step] === ANY_RUN) step++;
  return step === steps.length;
}

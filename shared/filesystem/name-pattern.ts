/** One step of a pattern: it takes one letter that passes the test, or any run of letters. */
type Step = ((letter: string) => boolean) | typeof ANY_RUN;
const ANY_RUN = Symbol('any run');

export function hasWildcards(pattern: string): boolean {
  return /[*?[\\]/.test(pattern);
}

/** The test for one name of a path. Undefined if the pattern has an unfinished `[` or `\`. */
export function nameMatcher(pattern: string): ((name: string) => boolean) | undefined {
  const steps = compileName(pattern);
  return steps && ((name) => matchSteps(steps, [...name]));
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

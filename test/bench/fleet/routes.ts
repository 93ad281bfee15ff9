import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../../shared/clock.js';
import { BKP_COORDINATOR } from '../../harness/programs.js';
import { median, printTable } from '../results.js';
import {
  coresUsed,
  duration,
  judged,
  LARGE,
  number,
  percent,
  SMALL,
  timed,
  withFleet,
  type Fleet,
} from './bench.js';
import { CHANGES, filledIn, idsIn, reads, subjectOf, type Request } from './requests.js';

const TARGET = 3;
const ROUNDS = { reads: 11, changes: 5, commands: 3 };
const COMMANDS = [
  '--help',
  'status',
  'customers list',
  'devices show device-0000000',
  'devices set device-0000000 --schedule @daily',
  'enroll device-0000000',
  'run device-0000000',
  'tokens list',
  'audit',
  'recovery status',
];

/** For each thing that is timed: its milliseconds in each round, on the small fleet and on the large one. */
type Timings = Map<string, [number[], number[]]>;

/** Routes and commands on two coordinators, which take turns. */
export function benchRoutes(seeds: string) {
  return withFleet(seeds, SMALL, (small) =>
    withFleet(seeds, LARGE, async (large) => {
      const fleets = [small, large];
      const ids = await Promise.all(fleets.map(idsIn));
      const asking = (requests: Request[]) => (size: number, round: number) => {
        const known = { ...ids[size] };
        return requests.map((request): Step => [
          `${request.method} ${request.path}`,
          () => ask(fleets[size], request, known, round),
        ]);
      };
      report('Reading', await inTurns(ROUNDS.reads, asking(reads())));
      const idle = await coresUsed([...small.pids, ...large.pids], () => sleep(5 * SECOND));
      report('Changing', await inTurns(ROUNDS.changes, asking(CHANGES)));
      const commanding = (size: number) =>
        COMMANDS.map((command): Step => [
          `bkp-coordinator ${command}`,
          () => timed(() => runCommand(fleets[size], command)),
        ]);
      report('Command', await inTurns(ROUNDS.commands, commanding));
      printTable(
        ['Idle, share of a core', `${number(SMALL)} devices`, `${number(LARGE)} devices`],
        ['coordinator', 'mongod'].map((name, at) => [name, percent(idle[at]), percent(idle[2 + at])]),
      );
    }),
  );
}

type Step = [name: string, time: () => Promise<number>];

/** The fleets take turns at each step, so that other work on the machine slows both alike. */
async function inTurns(rounds: number, stepsOf: (size: number, round: number) => Step[]) {
  const timings: Timings = new Map();
  for (let round = 0; round < rounds; round++) {
    const steps = [stepsOf(0, round), stepsOf(1, round)];
    for (const at of steps[0].keys()) {
      for (const size of round % 2 === 0 ? [0, 1] : [1, 0]) {
        const [name, time] = steps[size][at];
        if (!timings.has(name)) timings.set(name, [[], []]);
        timings.get(name)![size].push(await time());
      }
    }
  }
  return timings;
}

/** Over a kept-alive connection, as a browser asks. */
async function ask(
  { coordinator: { api } }: Fleet,
  { method, path, body }: Request,
  ids: Record<string, string>,
  round: number,
) {
  const headers = { authorization: `Bearer ${api.token}`, 'content-type': 'application/json' };
  const began = performance.now();
  const response = await fetch(api.url + filledIn(path, ids), {
    method,
    headers,
    body: JSON.stringify(body?.(round)),
  });
  const text = await response.text();
  const took = performance.now() - began;
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
  const made = response.status === 201 ? JSON.parse(text) : {};
  if (made.id) ids[made.kind ? 'jobs' : subjectOf(path)] = made.id;
  return took;
}

function runCommand({ coordinator: { api } }: Fleet, command: string) {
  const env = { BKP_URL: api.url, BKP_TOKEN: api.token };
  execFileSync(process.execPath, [BKP_COORDINATOR, ...command.split(' ')], { env, stdio: 'ignore' });
}

/** The worst ratios, and all that were slow the first time. `BKP_BENCH_ALL=1` prints every line. */
function report(title: string, timings: Timings) {
  const lines = [...timings]
    .map(([name, [small, large]]) => ({ name, small: median(small), large: median(large), first: large[0] }))
    .sort((a, b) => b.large / b.small - a.large / a.small);
  const shown = lines.filter(
    ({ name, small, large, first }, place) =>
      process.env.BKP_BENCH_ALL ||
      place < 3 ||
      large > TARGET * small ||
      first > 250 ||
      /counts$|--help|preview$/.test(name),
  );
  const rest = lines.filter((line) => !shown.includes(line));
  const typical = (figure: 'small' | 'large' | 'first') => median(rest.map((line) => line[figure]));
  const others = {
    name: `the median of the other ${rest.length}`,
    small: typical('small'),
    large: typical('large'),
    first: typical('first'),
  };
  printTable(
    [title, `${number(SMALL)} devices`, `${number(LARGE)} devices`, 'Ratio', 'Target', 'First time'],
    [
      ...shown.map((line) => ({ ...line, name: `\`${line.name}\`` })),
      ...(rest.length > 0 ? [others] : []),
    ].map(({ name, small, large, first }) => [
      name,
      duration(small),
      duration(large),
      ...judged(large, small, TARGET),
      duration(first),
    ]),
  );
}

import type { NamedStream, Plugin } from '../sdk/index.js';
import { CANCELED, type Bench, type Meddling } from './bench.js';
import { demand, demandCleanFailure, demandFailure, demandResumed, type Check } from './check.js';

export const FAILED = 'the kit made this step fail';

export function fail(): never {
  throw new Error(FAILED);
}

/** Passes on the first bytes, and then calls `interrupt`. */
export async function* interrupted<Piece extends Uint8Array>(
  data: AsyncIterable<Piece>,
  interrupt: () => void,
): AsyncGenerator<Piece> {
  for await (const piece of data) {
    yield piece.subarray(0, piece.length >> 1) as Piece;
    interrupt();
    yield piece.subarray(piece.length >> 1) as Piece;
  }
}

/** Has `interrupt` called at one moment of a run. */
type Moment = (plugin: Plugin, interrupt: () => void) => Partial<Plugin>;

function momentsOf({ plugin: tested, pauses }: Bench): Record<string, Moment | false> {
  return {
    'as pause begins':
      pauses && ((plugin, interrupt) => ({ pause: (context) => (interrupt(), plugin.pause?.(context)) })),
    'in the middle of pause':
      pauses &&
      ((plugin, interrupt) => ({
        async pause(context) {
          await plugin.pause?.({ ...context, journal: (note) => (context.journal(note), interrupt()) });
          interrupt();
        },
      })),
    'as archive begins': (plugin, interrupt) => ({
      archive: (context) => (interrupt(), plugin.archive(context)),
    }),
    'in the middle of archive': (plugin, interrupt) => ({
      async archive(context) {
        const content = await plugin.archive(context);
        if (!content.streams?.length) interrupt();
        const cut = ({ name, data }: NamedStream): NamedStream => ({
          name,
          data: interrupted(data, interrupt),
        });
        return { ...content, streams: content.streams?.map(cut) };
      },
    }),
    'in verify':
      tested.verify !== undefined &&
      ((plugin, interrupt) => ({ verify: (context) => (interrupt(), plugin.verify?.(context)) })),
  };
}

/** Cancels at `moment`, and then demands that the steps which were running have returned. */
async function cancelAt(bench: Bench, moment: Moment): Promise<void> {
  let running = 0;
  const counted =
    <Context, Result>(step: (context: Context) => Result | Promise<Result>) =>
    async (context: Context): Promise<Result> => {
      running++;
      try {
        return await step(context);
      } finally {
        running--;
      }
    };
  const meddle: Meddling = (original, cancel) => {
    const plugin = { ...original, ...moment(original, cancel) };
    return {
      pause: plugin.pause && counted(plugin.pause.bind(plugin)),
      archive: counted(plugin.archive.bind(plugin)),
      verify: plugin.verify && counted(plugin.verify.bind(plugin)),
    };
  };
  await demandCleanFailure(bench, () => bench.backUp(meddle), CANCELED);
  demand(running === 0, 'a step went on although its signal had aborted');
}

/** A failure and a cancel at each step of a backup. */
export function interruptionChecks(bench: Bench): Check[] {
  const checks: Check[] = [];
  for (const [when, moment] of Object.entries(momentsOf(bench))) {
    if (!moment) continue;
    checks.push(
      {
        name: `a failure ${when} leaves no snapshot and nothing paused`,
        run: () => demandCleanFailure(bench, () => bench.backUp((plugin) => moment(plugin, fail)), FAILED),
      },
      { name: `a cancel ${when} leaves no snapshot and nothing paused`, run: () => cancelAt(bench, moment) },
    );
  }
  if (bench.pauses) checks.push(...resumeChecks(bench));
  if (bench.plugin.retention) checks.push(retentionCheck(bench));
  return checks;
}

function resumeChecks(bench: Bench): Check[] {
  const cancelFirst: Meddling = (plugin, cancel) => ({
    resume: (context) => (cancel(), plugin.resume?.(context)),
  });
  return [
    {
      name: 'a failure in resume is made good from the journal',
      async run() {
        const run = bench.backUp(() => ({ resume: fail }));
        await (bench.plugin.backsUpWhileStillPaused ? run : demandFailure(run, FAILED));
        await bench.resumeOwed();
        await demandResumed(bench);
      },
    },
    {
      name: 'a cancel in resume does not stop it',
      run: () => demandCleanFailure(bench, () => bench.backUp(cancelFirst), CANCELED),
    },
  ];
}

function retentionCheck(bench: Bench): Check {
  return {
    name: 'retention works after it has failed and been canceled',
    async run() {
      await bench.backUp(() => ({ retention: fail }));
      await bench.backUp((plugin, cancel) => ({
        retention: (context) => (cancel(), plugin.retention?.(context)),
      }));
      // The runner makes only a warning of a failed retention.
      let outcome: Promise<void> | undefined;
      await bench.backUp((plugin) => ({
        retention: (context) => (outcome = (async () => plugin.retention?.(context))()),
      }));
      await outcome;
    },
  };
}

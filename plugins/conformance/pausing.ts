import type { Bench } from './bench.js';
import { demand, demandResumed, type Check } from './check.js';
import type { CrashOrder } from './crashing-run.js';

/** What a plugin that pauses its service must also get right. */
export function pausingChecks(bench: Bench): Check[] {
  const { fixture } = bench;
  const crash = (act: CrashOrder['act']) => async (): Promise<void> => {
    await bench.inProcess(act);
    await bench.inProcess('resume');
    await demandResumed(bench);
  };

  const checks: Check[] = [
    {
      name: 'the service is paused during archive',
      async run() {
        demand(
          fixture.isPaused !== undefined,
          'the fixture needs isPaused, since the plugin has a pause step',
        );
        await bench.backUp((plugin) => ({
          async archive(context) {
            demand(await fixture.isPaused?.(), 'the service was running');
            return plugin.archive(context);
          },
        }));
      },
    },
    { name: 'after a crash while paused, another process resumes', run: crash('die while paused') },
    { name: 'nothing is paused before it is journalled', run: crash('die before the first note') },
    {
      name: 'resuming twice is harmless',
      async run() {
        await bench.backUp((plugin) => ({
          async resume(context) {
            await plugin.resume?.(context);
            await plugin.resume?.(context);
          },
        }));
        await demandResumed(bench);
      },
    },
  ];
  if (fixture.setPaused) {
    checks.push({
      name: 'what a person paused stays paused',
      async run() {
        await fixture.setPaused?.(true);
        await bench.backUp();
        demand(await fixture.isPaused?.(), 'the backup resumed it');
        await fixture.setPaused?.(false);
      },
    });
  }
  return checks;
}

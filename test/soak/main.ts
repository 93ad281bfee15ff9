import { randomInt } from 'node:crypto';
import { Command, Option } from 'commander';
import { wholeNumber } from '../harness/arguments.js';
import { makeScratchFolder, removeFolder } from '../harness/scratch.js';
import { FAULTS } from './faults.js';
import { describeFault, planFaults } from './plan.js';
import { runSoak } from './run.js';
import { SAFETY_STEPS } from './safety-steps.js';
import type { SoakOptions } from './soak.js';

const kinds = Object.keys(FAULTS);
const { plan, keep, ...options } = new Command('npm run soak --')
  .description('Runs a real fleet through a seeded schedule of faults, and checks that nothing was lost.')
  .option('--seed <text>', 'replay this schedule', String(randomInt(1e6)))
  .option('--faults <n>', 'how many to plan', wholeNumber, 1100)
  .option('--devices <n>', 'how many agents', wholeNumber, 6)
  .option('--patience <seconds>', 'how long recovery may take', wholeNumber, 300)
  .addOption(new Option('--kinds <kinds...>', 'only these faults').choices(kinds).default(kinds, 'all'))
  .addOption(
    new Option('--without <steps...>', 'take out safety steps, to see the checker fail')
      .choices(Object.keys(SAFETY_STEPS))
      .default([], 'none'),
  )
  .option('--plan', 'only print the schedule')
  .option('--keep', 'keep the logs even if all is well')
  .parse()
  .opts<SoakOptions & { plan?: true; keep?: true }>();

if (plan) {
  console.log(planFaults(options).map(describeFault).join('\n'));
} else {
  const folder = makeScratchFolder();
  console.log(`Seed ${options.seed}. Logs go to ${folder}.`);
  const { findings, ...figures } = await runSoak(options, folder);
  console.log(figures);
  for (const { kind, detail } of findings) console.log(`${kind}: ${detail}`);
  const injected = Object.values(figures.faults).reduce((sum, count) => sum + count, 0);
  console.log(`${injected} faults injected. ${findings.length} broken promises.`);
  if (findings.length > 0) process.exitCode = 1;
  else if (!keep) removeFolder(folder);
}

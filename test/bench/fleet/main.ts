import { Argument, Command } from 'commander';
import { benchAgents } from './agents.js';
import { benchAlerts } from './alerts.js';
import { benchBulk } from './bulk.js';
import { benchQueueing } from './queueing.js';
import { benchRoutes } from './routes.js';

interface Options {
  rounds: number;
  agents?: number;
}

const GROUPS: Record<string, (seeds: string, options: Options) => Promise<void>> = {
  queueing: (seeds, { rounds }) => benchQueueing(seeds, rounds),
  agents: (seeds, { agents = 10_000 }) => benchAgents(seeds, agents),
  routes: benchRoutes,
  bulk: benchBulk,
  alerts: benchAlerts,
};

export async function benchFleet(seeds: string, options: Options, groups = Object.keys(GROUPS)) {
  console.log('\n### The coordinator');
  for (const name of groups) await GROUPS[name](seeds, options);
}

if (process.argv[1] === import.meta.filename) {
  await new Command('npx tsx test/bench/fleet/main.ts')
    .description('Runs one group of "npm run bench -- fleet".')
    .addArgument(new Argument('<group>').choices(Object.keys(GROUPS)))
    .argument('<folder>', 'keeps the seeded fleets for the next run')
    .option('--rounds <n>', 'of queueing', Number, 3)
    .option('--agents <n>', 'how many connect', Number)
    .action((group: string, seeds: string, options: Options) => benchFleet(seeds, options, [group]))
    .parseAsync();
}

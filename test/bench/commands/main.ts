import { benchBrowsing } from './browsing.js';
import { benchHistory } from './history.js';
import { benchPlugins } from './plugins.js';
import { benchSnapshot } from './snapshot.js';
import { benchStartUp } from './start-up.js';

export const COMMAND_TABLES: Record<string, (scratch: string) => Promise<void>> = {
  'start-up': benchStartUp,
  snapshot: benchSnapshot,
  history: benchHistory,
  browsing: benchBrowsing,
  plugins: benchPlugins,
};

export async function benchCommands(scratch: string) {
  console.log('\n### Commands\n\nOne run each.');
  for (const bench of Object.values(COMMAND_TABLES)) await bench(scratch);
}

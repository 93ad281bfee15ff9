import { join } from 'node:path';
import { BKP_COORDINATOR } from '../../harness/programs.js';
import { bkp } from '../contenders.js';
import { measure, type Settings } from '../measure.js';
import { megabytes, printTable, seconds } from '../results.js';
import { withCoordinator } from '../servers.js';

/** The commands whose work has no size. */
export async function benchStartUp(scratch: string) {
  const rows: string[][] = [];
  async function row(name: string, command: string[], settings: Settings = {}) {
    const { wallSeconds, cpuSeconds, peakBytes } = await measure(command, settings);
    rows.push([`\`${name}\``, seconds(wallSeconds), seconds(cpuSeconds), megabytes(peakBytes)]);
  }
  const time = (words: string, ...more: string[]) =>
    row(`bkp ${words}`, [...bkp.program, ...words.split(' '), ...more], bkp.settings(scratch));

  await row('node --eval 0', [process.execPath, '--eval', '0']);
  await row('bkp-coordinator --help', [process.execPath, BKP_COORDINATOR, '--help']);
  for (const words of ['--help', 'backup --help', '--version', 'init', 'plugin list']) await time(words);
  for (const words of ['plugin new', 'plugin test', 'plugin install'])
    await time(words, join(scratch, 'notes'));
  await time('plugin remove', 'notes');
  await withCoordinator({}, async ({ api }) => {
    const tenant = (await api.post('/api/tenants', { name: 'customer' })).id;
    const { id } = await api.post(`/api/devices?tenant=${tenant}`, { name: 'device' });
    const { token } = await api.post<{ token: string }>(`/api/devices/${id}/enrollment?tenant=${tenant}`);
    await time('enroll', token);
  });
  printTable(['Command', 'Time', 'CPU', 'Peak memory'], rows);
}

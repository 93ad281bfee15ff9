// The program in which the kit lets a run be killed, and the one that then resumes it.
import { once } from 'node:events';
import { pluginAt } from '../registry.js';
import { runBackup } from '../runner/backup.js';
import { resumeEntry } from '../runner/resume.js';
import type { Source } from '../runner/source.js';
import type { Plugin } from '../sdk/index.js';
import { benchHost } from './host.js';

export interface CrashOrder {
  reference: string;
  source: Source;
  folder: string;
  act: 'die before the first note' | 'die while paused' | 'resume';
}

function die(): never {
  process.kill(process.pid, 'SIGKILL');
  throw new Error('still alive');
}

const [{ reference, source, folder, act }] = (await once(process, 'message')) as [CrashOrder];
const plugin = await pluginAt(reference);

if (act === 'resume') {
  const host = benchHost(folder, plugin);
  await resumeEntry(host.journal.read(source.name)!, host);
} else {
  const doomed: Plugin = {
    ...plugin,
    pause: (context) => plugin.pause?.(act === 'die while paused' ? context : { ...context, journal: die }),
    archive: die,
  };
  await runBackup(source, { store: die, commit: die }, benchHost(folder, doomed));
}
process.exit(0);

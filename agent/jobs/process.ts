// The program that runs one task of the agent's, in a process of its own.
import { once, setMaxListeners } from 'node:events';
import { Worker } from 'node:worker_threads';
import { findPlugin } from '../../plugins/registry.js';
import type { RunnerHost } from '../../plugins/runner/host.js';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { resumeAll } from '../../plugins/runner/resume.js';
import { createLogger } from '../../shared/log.js';
import { confirmNeed } from '../policy.js';
import { journalFolderOf, pluginFolderOf, scratchFolderOf } from '../state/folder.js';
import type { Report, Task } from './messages.js';
import { Reporter } from './reporter.js';

function send(report: Report): Promise<unknown> {
  // With a callback, a channel that has closed is not an error: the agent is gone, and we are stopping.
  return new Promise((resolve) => process.send?.(report, resolve));
}

async function perform({ folder, attempt }: Task, signal: AbortSignal): Promise<void> {
  const reporter = new Reporter(attempt?.lease, (report) => void send(report));
  const host: RunnerHost = {
    findPlugin: (name) => findPlugin(name, pluginFolderOf(folder)),
    journal: new PauseJournal(journalFolderOf(folder)),
    scratch: scratchFolderOf(folder, attempt?.work.$case),
    confirm: (need) => confirmNeed(folder, need),
    log: createLogger('job').child({ job_id: attempt?.lease.jobId }),
    signal,
    onProgress: (source, step) => reporter.enter(source, step),
    onWarning: (source, message) => reporter.warn(source, message),
  };
  if (!attempt) return resumeAll(host);

  const { lease, work } = attempt;
  const context = { folder, lease, host, reporter };
  try {
    if (work.$case === 'backup') await (await import('./backup.js')).backUp(work.backup, context);
    else await (await import('./restore.js')).restoreSnapshot(work.restore, context);
  } catch (error) {
    reporter.fail('', error);
  }
  if (!signal.aborted) await send({ kind: 'result', result: reporter.result });
}

const stop = new AbortController();
// Each request in flight listens to it.
setMaxListeners(0, stop.signal);
for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => stop.abort());
if (!process.connected) stop.abort();
new Worker(new URL('./watchdog.js', import.meta.url), { workerData: Number(process.argv[2]) }).unref();

const [task] = (await once(process, 'message')) as [Task];
await perform(task, stop.signal);
// The agent clears our process group when we end. With the agent dead, that falls to us.
if (!process.connected) process.kill(-process.pid, 'SIGKILL');
// A plugin may have left timers or sockets open.
process.exit(0);

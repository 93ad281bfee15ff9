// The program that runs one task of the agent's, in a process of its own.
import { findPlugin } from '../../plugins/registry.js';
import type { RunnerHost } from '../../plugins/runner/host.js';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { resumeAll } from '../../plugins/runner/resume.js';
import { createLogger } from '../../shared/log.js';
import { confirmNeed, readAllowance } from '../policy.js';
import { journalFolderOf, pluginFolderOf, scratchFolderOf } from '../state/folder.js';
import { serveParent } from './in-child.js';
import type { Report, Task } from './messages.js';
import { atLowPriority } from './priority.js';
import { Reporter } from './reporter.js';

await serveParent<Task, Report>(async ({ folder, attempt, journalFile }, parent) => {
  const reporter = new Reporter(attempt?.lease, (report) => void parent.send(report));
  const host: RunnerHost = {
    ...parent.watch((name) => findPlugin(name, pluginFolderOf(folder))),
    journal: new PauseJournal(journalFolderOf(folder)),
    scratch: scratchFolderOf(folder, attempt?.work.$case),
    confirm: (need) => confirmNeed(folder, need),
    log: createLogger('job').child({ job_id: attempt?.lease.jobId }),
    onProgress: (source, step) => reporter.enter(source, step),
    onLog: (level, source, message) => reporter.log(level, source, message),
    onWarning: (source, message) => reporter.warn(source, message),
    onLeftOut: (source, line) => reporter.leaveOut(source, line),
  };
  if (!attempt)
    return resumeAll(
      host,
      host.journal.files().filter(({ path }) => path === journalFile),
    );

  const { lease, work } = attempt;
  const { limits, lowPriority } = readAllowance(folder);
  // Someone is waiting for a restore, so only backups give way.
  const givesWay = lowPriority && work.$case === 'backup';
  const context = { folder, lease, limits, reporter, host: givesWay ? await atLowPriority(host) : host };
  try {
    if (work.$case === 'backup') await (await import('./backup.js')).backUp(work.backup, context);
    else await (await import('./restore.js')).restoreSnapshot(work.restore, context);
  } catch (error) {
    if (!host.signal.aborted) reporter.fail('', error);
  }
  if (!host.signal.aborted) await parent.send({ kind: 'result', result: reporter.result });
});

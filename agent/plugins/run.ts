import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { removeScratch } from '../../plugins/runner/scratch.js';
import type { Source } from '../../plugins/runner/source.js';
import { BkpError } from '../../shared/coded-error.js';
import { shortId } from '../../shared/repository/layout.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { isRecord } from '../../shared/source-config/schema.js';
import { sourceName } from '../../shared/source-config/source-name.js';
import { reportBackup } from '../cli/backup-report.js';
import { usageErrors } from '../cli/errors.js';
import { formatCount } from '../cli/format.js';
import { interruption, type CommonOptions } from '../cli/open.js';
import { printJson, printLines, printProblems } from '../cli/output.js';
import { readPassword } from '../cli/password.js';
import { withProgress } from '../cli/progress.js';
import { readTextFile } from '../cli/text-file.js';
import { agentErrors } from '../errors.js';
import { runInChild } from '../jobs/child.js';
import { agentFolder, makePrivate } from '../state/folder.js';
import { lockOnce } from '../state/lock.js';
import { packageErrors } from './errors.js';
import { journalIn, scratchIn, type LocalOutcome, type LocalReport, type LocalTask } from './local-task.js';
import { readPackage } from './package.js';

const PROGRAM = new URL('./local-process.js', import.meta.url);

interface LocalFlags extends CommonOptions {
  config: string;
  name?: string;
  overwrite?: boolean;
}

export async function backUp(plugin: string, flags: LocalFlags): Promise<void> {
  if (!flags.repo) throw usageErrors.repository_not_given();
  const { outcome, warnings, leftOut } = await perform(plugin, flags, { kind: 'backup' });
  if (outcome.kind !== 'saved') return;
  reportBackup(
    { ...outcome.result, warnings: [...warnings, ...outcome.result.warnings] },
    flags.json,
    leftOut,
  );
}

export async function restore(plugin: string, snapshot: string, flags: LocalFlags): Promise<void> {
  const work = { kind: 'restore', snapshot, overwrite: flags.overwrite ?? false } as const;
  const { outcome, warnings } = await perform(plugin, flags, work);
  if (outcome.kind !== 'restored') return;
  printProblems('warning', warnings);
  if (flags.json) printJson({ snapshot: outcome.snapshot, warnings });
  else printLines(`Restored snapshot ${shortId(outcome.snapshot)} into the service.`);
}

/** Runs the plugin in a process of its own, as an agent does, so that its crash or hang leaves nothing paused. */
async function perform(
  plugin: string,
  flags: LocalFlags,
  work: LocalTask['work'],
): Promise<{ outcome: LocalOutcome; warnings: string[]; leftOut: string[] }> {
  const source = await sourceOf(plugin, flags);
  const password = flags.repo === undefined ? undefined : await readPassword('existing');
  const state = join(agentFolder(), 'local', createHash('sha256').update(source.name).digest('hex'));
  makePrivate(state);
  const lock = lockOnce(join(state, 'lock'));
  if (lock === undefined) throw packageErrors.source_busy(source.name);

  const { repo, limitUpload, limitDownload } = flags;
  const task: LocalTask = { state, source, access: { repo, password, limitUpload, limitDownload }, work };
  const warnings: string[] = [];
  const leftOut: string[] = [];
  let outcome: LocalOutcome | undefined;
  const ending = await withProgress((bar) =>
    runInChild<LocalReport>(PROGRAM, task, {
      lock,
      signal: interruption(),
      onReport(report) {
        if (report.kind === 'progress') bar?.update(report.bytes, formatCount(report.files, 'file'));
        else if (report.kind === 'warning') warnings.push(report.message);
        else if (report.kind === 'left out') leftOut.push(report.message);
        else outcome = report;
      },
    }),
  );

  const isPaused = (): boolean => journalIn(state).files().length > 0;
  if (isPaused())
    await runInChild(PROGRAM, { ...task, work: { kind: 'resume' } }, { lock, signal: interruption() });
  if (isPaused()) warnings.push(`${source.name} is still paused. Its next run tries again to resume it.`);
  await removeScratch(scratchIn(state));
  if (outcome && outcome.kind !== 'failed') return { outcome, warnings, leftOut };
  printProblems('warning', warnings);
  throw outcome ? new BkpError(outcome.code, outcome.message) : agentErrors.job_crashed(ending);
}

async function sourceOf(plugin: string, flags: LocalFlags): Promise<Source> {
  const folder = /[./]/.test(plugin) ? readPackage(plugin) : undefined;
  const name = flags.name ?? folder?.name.replace(/^(@.*\/)?(bkp-plugin-)?/, '') ?? plugin;
  const { error } = sourceName.safeParse(name);
  if (error) throw packageErrors.source_name_invalid(describeIssues(error));
  return { name, plugin: folder?.url.href ?? plugin, config: await readSettings(flags.config) };
}

async function readSettings(file: string): Promise<unknown> {
  if (file.trimStart().startsWith('{')) throw packageErrors.settings_inline();
  const json = file === '-' ? await text(process.stdin) : readTextFile(file, 'settings file');
  try {
    const settings: unknown = JSON.parse(json);
    if (isRecord(settings)) return settings;
  } catch {
    // The parser's message quotes the text, which may hold a secret.
  }
  throw packageErrors.settings_invalid(file === '-' ? 'standard input' : file);
}

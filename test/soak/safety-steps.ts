import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT } from '../harness/programs.js';

type Edit = [builtFile: string, from: string | RegExp, to: string];

/** Safety steps that can be taken out of the built code, to show that the checker notices. */
export const SAFETY_STEPS = {
  'pause-journal': [['plugins/runner/journal.js', 'this.fileOf(entry.source.name).write(entry);', '']],
  ctime: [['shared/repository/node.js', 'before.ctime === after.ctime &&', '']],
  'success-needs-commit': [['coordinator/jobs/outcome.js', 'unsavedSources(job);', '[];']],
  'lease-reaper': [['coordinator/jobs/reaper.js', 'clock.now() < notBefore', 'true']],
  'index-before-snapshot': [
    ['coordinator/repositories/commit-steps.js', 'writeIndex(repository, packs)', '[]'],
  ],
  // The unique index would cover for the first alone.
  'occurrence-once': [
    ['coordinator/scheduling/scheduler.js', 'await markQueued(context, due, now);', ''],
    ['coordinator/database/migrations.js', /(one_job_per_occurrence[^}]+\},\s+unique: )true/, '$1false'],
  ],
} satisfies Record<string, Edit[]>;

export type SafetyStep = keyof typeof SAFETY_STEPS;

/** By mounting over the files, which only this run's processes see. */
export function remove(step: SafetyStep, scratch: string) {
  for (const [file, from, to] of SAFETY_STEPS[step] as Edit[]) {
    const built = join(PROJECT, 'dist', file);
    const edited = join(mkdtempSync(join(scratch, 'edit-')), 'file.js');
    const code = readFileSync(built, 'utf8');
    if (code.replace(from, to) === code) throw new Error(`${file} no longer has ${from}`);
    writeFileSync(edited, code.replace(from, to));
    execFileSync('mount', ['--bind', edited, built]);
  }
}

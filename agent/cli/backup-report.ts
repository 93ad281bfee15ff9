import type { BackupResult } from '../../shared/backup/backup.js';
import { shortId } from '../../shared/repository/layout.js';
import { formatBytes, formatCount } from './format.js';
import { EXIT_INCOMPLETE, printJson, printLines, printProblems } from './output.js';

/** Prints what a backup saved, and sets the exit status by it. */
export function reportBackup(
  { snapshot, figures, complete, unreadable, warnings }: BackupResult,
  json = false,
  leftOut?: string[],
): void {
  printProblems('warning', warnings);
  printProblems('error', unreadable);
  if (!complete) process.exitCode = EXIT_INCOMPLETE;
  if (json) {
    return printJson({
      snapshot,
      complete,
      files: figures.files,
      bytes_total: figures.bytesTotal,
      bytes_transferred: figures.bytesTransferred,
      bytes_stored: figures.bytesStored,
      warnings: [...unreadable, ...warnings],
      left_out: leftOut,
    });
  }
  printLines(
    `Saved snapshot ${shortId(snapshot)}${complete ? '' : ', INCOMPLETE: it lacks what is listed above'}.`,
    `${formatCount(figures.files, 'file')}, ${formatBytes(figures.bytesTotal)}; ` +
      `${formatBytes(figures.bytesTransferred)} new or changed; ${formatBytes(figures.bytesStored)} added to storage.`,
    ...(leftOut ?? []).map((line) => `Left out ${line}`),
  );
}

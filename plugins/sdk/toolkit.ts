// Plumbing for sources that keep files of their own. All of it is cheap to load.
export { DAY, HOUR, MINUTE, SECOND, systemClock, type Clock } from '../../shared/clock.js';
export { BkpError, catalogue, hasCode, messageOf } from '../../shared/coded-error.js';
export * as bytePath from '../../shared/filesystem/byte-path.js';
export type { BytePath } from '../../shared/filesystem/byte-path.js';
export { Patterns } from '../../shared/filesystem/patterns.js';
export { publish, syncFolder, syncFolderSync } from '../../shared/filesystem/publish.js';
export { isWithin } from '../../shared/policy.js';
export { Problems } from '../../shared/problems.js';
export { describeIssues } from '../../shared/schema-issues.js';
export { KIB, MIB } from '../../shared/sizes.js';
export { StateFile } from '../../shared/state-file.js';
export { VERSION } from '../../shared/version.js';

/** The file system calls that Node lacks, such as `openat` and `flock`. They load native code, so only on request. */
export function loadSystemCalls(): Promise<typeof import('../../shared/filesystem/system.js')> {
  return import('../../shared/filesystem/system.js');
}

// `npm start [-- PATH]`: a coordinator and an agent on this machine, one backup, and proof that it restores.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { formatBytes } from '../agent/cli/format.js';
import { SECOND } from '../shared/clock.js';
import { messageOf } from '../shared/coded-error.js';
import type { AdminApi } from './start/api.js';
import { startErrors } from './start/errors.js';
import { CHECKOUT, Programs } from './start/programs.js';
import { backUp, proveRestore } from './start/proof.js';
import { enrollThisMachine, signInLink, startCoordinator, type LocalDevice } from './start/setup.js';

const STATE = join(CHECKOUT, '.state');

async function start(programs: Programs, path: string): Promise<void> {
  console.log('Starting the coordinator. The first time, this may have to install MongoDB.');
  const { api, settings, tokenSource } = await startCoordinator(programs);
  const device = await enrollThisMachine(programs, api);
  programs.startService('agent');

  console.log(`Backing up ${path}`);
  const own = [STATE, settings.stateDir, settings.storageUrl, ...programs.agentFolders];
  const subject = { api, device, path, leaveOut: own };
  const began = new Date();
  const backup = await backUp(subject);
  const sizes = `${formatBytes(backup.bytes_total ?? 0)}; ${formatBytes(backup.bytes_stored ?? 0)} newly stored`;
  console.log(`Saved ${backup.files} files (${sizes}).`);
  for (const warning of backup.warnings) console.log(`Warning: ${warning}`);

  const { compared, changed } = await proveRestore(subject, backup, began);
  const aside = changed > 0 ? `, leaving aside ${changed} that changed meanwhile` : '';
  console.log(`Restored it and compared ${compared} entries${aside}: identical.`);
  console.log(`\nOpen the console with this link, which works once:\n\n  ${await signInLink(api)}`);
  console.log(instructions(api, device, tokenSource, programs, settings.stateDir));
}

function instructions(
  api: AdminApi,
  device: LocalDevice,
  tokenSource: string,
  programs: Programs,
  stateDir: string,
): string {
  const curl = `curl -H "Authorization: Bearer $TOKEN"`;
  return `
The coordinator and the agent are running. In another terminal:

  TOKEN=${tokenSource}
  ${curl} '${api.url}/api/devices?tenant=${device.tenant}'
  ${curl} -X POST '${api.url}${device.route('/run')}'
  ${programs.shellCommand} snapshots

State is in ${stateDir}, logs in ${programs.logFolder}.
Keep a copy of master.key elsewhere: no backup can be read without it (docs/disaster-recovery.md).
Press Ctrl-C to stop.`;
}

function pathToBackUp(): string {
  const [given, ...more] = process.argv.slice(2);
  if (more.length > 0) throw startErrors.start_usage();
  // npm runs this in the checkout, and says in INIT_CWD where the user was.
  const path = given ? resolve(process.env.INIT_CWD ?? '', given) : join(CHECKOUT, 'shared');
  if (!existsSync(path)) throw startErrors.start_path_missing(path);
  return path;
}

const programs = new Programs(STATE);
const interrupted = new Promise((done) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, done);
  // An npm that is killed passes no signal on.
  const parent = process.ppid;
  if (process.env.npm_lifecycle_event) setInterval(() => process.ppid !== parent && done(null), SECOND);
});
try {
  await Promise.race([
    start(programs, pathToBackUp()).then(() => interrupted),
    interrupted,
    programs.failure,
  ]);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
await programs.stop();
process.exit();

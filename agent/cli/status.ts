import { agentFolder } from '../state/folder.js';
import { readStatus, type Status } from '../status.js';
import { formatBytes, formatCount, formatTime } from './format.js';
import { printJson, printLines } from './output.js';

export function run(flags: { json?: boolean }): void {
  const status = readStatus(agentFolder());
  if (flags.json) printJson(status);
  else printLines(...describeStatus(status));
}

function describeStatus(status: Status): string[] {
  const { last_job: last, policy } = status;
  const link = status.connected ? 'running, connected' : 'running, not connected';
  const rows: [string, string | undefined][] = [
    ['Device', `${status.device_name} (${status.device_id})`],
    ['Coordinator', status.coordinator],
    ['Agent', status.running ? link : 'not running; start it with "bkp agent"'],
    ['Link error', status.link_error ?? undefined],
    ...status.jobs.map(({ kind, source, phase, files_done, bytes_done }): [string, string] => [
      'Working on',
      `${kind} of ${source} (${phase}): ${formatCount(files_done, 'file')}, ${formatBytes(bytes_done)}`,
    ]),
    [
      'Last job',
      last
        ? `${last.kind}, ended ${formatTime(last.ended_at)}. ${last.errors.join(' ') || 'No errors.'}`
        : 'none',
    ],
    [
      'Not yet sent',
      status.unsent_results > 0 ? formatCount(status.unsent_results, 'job result') : undefined,
    ],
    ['Paused', status.paused_sources.join(', ')],
    [
      'Sources',
      status.working_copies.map(({ source, bytes }) => `${source} (${formatBytes(bytes)})`).join(', '),
    ],
    ['May read', policy.read_paths ? policy.read_paths.join(', ') || 'nothing' : 'anything'],
    ['May restore to', [status.restore_folder, ...policy.restore_paths].join(', ')],
    ['May write to', policy.write_paths.join(', ')],
    ['May use tokens', policy.token_files.join(', ')],
    ['May run', [...policy.programs, ...policy.commands.map((line) => JSON.stringify(line))].join(', ')],
    ['May connect to', policy.hosts.join(', ')],
    ['Live restores', policy.live_restores.join(', ')],
    ['Restores run', policy.restore_commands.map((line) => JSON.stringify(line)).join(', ')],
    ['Upload limit', policy.limit_upload ?? undefined],
    ['Download limit', policy.limit_download ?? undefined],
    ['Priority', policy.priority ?? 'low'],
    ['Certificate', `valid until ${formatTime(status.certificate_expires_at)}`],
  ];
  return rows.filter(([, value]) => value).map(([label, value]) => `${label.padEnd(16)}${value}`);
}

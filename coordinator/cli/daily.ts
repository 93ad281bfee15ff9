import type { Command } from 'commander';
import prettyBytes from 'pretty-bytes';
import type { z } from 'zod';
import type { AttentionView } from '../api/routes/attention.js';
import type { DeviceView } from '../api/routes/device-view.js';
import type { EnrollmentView } from '../api/routes/enrollments.js';
import type { jobView } from '../api/routes/job-view.js';
import type { StateCounts } from '../fleet/tally.js';
import { recoveryWarnings } from './recovery.js';
import { apiCommand, warn, type Session } from './session.js';
import { minuteOf, table } from './table.js';

const MAX_PROBLEMS_SHOWN = 50;
/** Apart from 1, so that a monitor can tell a sick fleet from a failed command. */
const EXIT_NEEDS_ATTENTION = 2;

export function addDailyCommands(program: Command): void {
  apiCommand(program, 'status', 'count devices by state, and list the worst', status).option(
    '--check',
    `exit ${EXIT_NEEDS_ATTENTION} if anything needs attention, but for a device's problem that is acknowledged`,
  );
  apiCommand(program, 'enroll <device>', "print a token for a device's agent", enroll);
  apiCommand(program, 'run <device>', 'back a device up now', run).option(
    '--wait',
    'wait for the end, and fail if it fails',
  );
}

async function status(session: Session, { check }: { check?: boolean }): Promise<void> {
  const counts = await session.api.call<StateCounts>('GET', session.route('devices/counts'));
  const worst = await session.api.list<DeviceView>(
    session.route('devices', { sort: 'state' }),
    MAX_PROBLEMS_SHOWN,
  );
  const problems = worst.filter(({ state }) => state !== 'compliant');
  const customerName = await session.customerNames();
  const { total, compliant, failing, stale, never_backed_up, acknowledged } = counts;
  const unlisted = total - compliant - problems.length;
  const rows = table(problems, {
    CUSTOMER: (device) => customerName(device.tenant),
    NAME: (device) => device.name,
    STATE: (device) => device.state + (device.acknowledgement ? ' (acknowledged)' : ''),
    WHY: (device) => device.explanation,
  });
  const concerns = await concernsInWords(session);
  const warnings = [...new Set([...concerns, ...(await recoveryWarnings(session))])];
  session.print({ counts, problems, warnings }, [
    `${compliant} of ${total} compliant, ${failing} failing, ${stale} stale, ${never_backed_up} never backed up.`,
    ...(problems.length > 0 ? ['', ...rows] : []),
    ...(unlisted > 0 ? [`And ${unlisted} more, which "devices list --state" shows.`] : []),
  ]);
  warnings.forEach((warning) => warn(warning));
  if (check && (total - compliant > acknowledged || concerns.length > 0))
    process.exitCode = EXIT_NEEDS_ATTENTION;
}

/** A device can be compliant while its backups are damaged, or hold what ransomware left. */
async function concernsInWords(session: Session): Promise<string[]> {
  const { items, total } = await session.api.call<AttentionView>('GET', session.route('attention'));
  const lines = items.map(({ tenant_name, device_name, message }) =>
    [tenant_name, device_name, message].filter((part) => part !== null).join(': '),
  );
  return total > items.length ? [...lines, `And ${total - items.length} more need attention.`] : lines;
}

async function enroll(session: Session, _: unknown, reference: string): Promise<void> {
  const { id, name, agent_id } = await session.device(reference);
  const enrollment = await session.api.call<EnrollmentView>(
    'POST',
    session.route(`devices/${id}/enrollment`),
  );
  // The token stands alone on standard output, for scripts.
  session.print(enrollment, [enrollment.token]);
  warn(
    `On ${name}, run "bkp enroll" with this token. It works once, until ${minuteOf(enrollment.expires_at)}.`,
  );
  if (agent_id !== null) warn(`${name} already has an agent, which using this token revokes.`);
}

async function run(session: Session, { wait }: { wait?: boolean }, reference: string): Promise<void> {
  const { id, name, online } = await session.device(reference);
  const queued = await session.api.call<z.infer<typeof jobView>>('POST', session.route(`devices/${id}/run`));
  if (!online) warn(`${name} is not connected. The backup starts when it is.`);
  if (!wait) return session.print(queued, [`Queued the backup ${queued.id}.`]);

  const job = await session.api.ended(queued);
  job.warnings.forEach((warning) => warn(warning));
  const stored = prettyBytes(job.bytes_stored ?? 0, { binary: true });
  session.print(
    job,
    job.state === 'succeeded' ? [`Backed up ${name}: ${job.files} files, ${stored} added to storage.`] : [],
  );
  if (job.state === 'succeeded') return;
  warn(job.state === 'canceled' ? 'The backup was canceled.' : `The backup failed: ${job.error}`);
  process.exitCode = 1;
}

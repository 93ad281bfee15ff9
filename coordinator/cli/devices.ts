import { InvalidArgumentError, type Command } from 'commander';
import type { DeviceView } from '../api/routes/device-view.js';
import { withPaths } from '../transfer/paths.js';
import { apiCommand, warn, type Session } from './session.js';
import { minuteOf, table } from './table.js';

interface DeviceOptions {
  name?: string;
  schedule?: string;
  path?: string[];
  profile?: string;
  stalenessHours?: number | '';
}

export function addDeviceCommands(program: Command): void {
  const devices = program.command('devices').description('list, add, change and remove devices');

  apiCommand(devices, 'list', 'list devices', async (session, { state }: { state?: string }) => {
    const all = await session.api.list<DeviceView>(session.route('devices', { state }));
    const customerName = await session.customerNames();
    const lines = table(all, {
      CUSTOMER: (device) => customerName(device.tenant),
      NAME: (device) => device.name,
      STATE: (device) => device.state,
      AGENT: presenceOf,
      SCHEDULE: (device) => device.schedule,
      'LAST SUCCESS': (device) => minuteOf(device.last_success_at),
    });
    session.print(all, lines);
  }).option('--state <state>', 'only failing, never_backed_up, stale or compliant ones');

  apiCommand(
    devices,
    'show <device>',
    'show a device, by name or id',
    async (session, _, reference: string) => {
      show(session, await session.device(reference));
    },
  );

  withDeviceOptions(
    apiCommand(
      devices,
      'add <name>',
      'add a device',
      async (session, options: DeviceOptions, name: string) => {
        show(
          session,
          await session.api.call('POST', session.route('devices'), fieldsOf({ ...options, name }, [])),
        );
      },
    ),
  );

  withDeviceOptions(
    apiCommand(
      devices,
      'set <device>',
      'change a device',
      async (session, options: DeviceOptions, reference: string) => {
        const { id, sources, inherited } = await session.device(reference);
        const fields = fieldsOf(options, inherited.includes('sources') ? [] : sources);
        show(session, await session.api.call('PATCH', session.route(`devices/${id}`), fields));
      },
    ),
  ).option('--name <name>', 'a new name');

  apiCommand(
    devices,
    'remove <device>',
    'remove a device; its backups stay in storage',
    async (session, _, reference: string) => {
      const { id, name } = await session.device(reference);
      await session.api.call('DELETE', session.route(`devices/${id}`));
      session.print({ id }, [`Removed ${name}. Its backups stay in storage.`]);
    },
  );
}

function withDeviceOptions(command: Command): Command {
  return command
    .option('--schedule <cron>', 'five cron fields, in UTC; "" for on demand, or "inherit"')
    .option('--path <path>', 'a path to back up; repeat it to give all', (path, earlier: string[] = []) => [
      ...earlier,
      path,
    ])
    .option('--profile <name>', 'the profile to inherit from; "" for none')
    .option('--staleness-hours <hours>', 'how long it may go without a success; "" to deduce it', (text) => {
      if (!Number.isFinite(Number(text))) throw new InvalidArgumentError('It must be a number, such as 1.5.');
      return text && Number(text);
    });
}

function fieldsOf(
  { name, schedule, path, profile, stalenessHours }: DeviceOptions,
  sources: DeviceView['sources'],
): object {
  return {
    name,
    schedule,
    profile: profile === '' ? null : profile,
    staleness_hours: stalenessHours === '' ? null : stalenessHours,
    sources: path && withPaths(sources, path),
  };
}

function presenceOf({ agent_id, online }: DeviceView): string {
  if (agent_id === null) return 'not enrolled';
  return online ? 'online' : 'offline';
}

function show(session: Session, device: DeviceView): void {
  const sources = device.sources.map(
    ({ name, plugin, config }) => `${name} (${plugin}) ${JSON.stringify(config)}`,
  );
  session.print(device, [
    `${device.name} (${device.id})`,
    `  State     ${device.state}: ${device.explanation}`,
    `  Agent     ${presenceOf(device)}`,
    `  Schedule  ${device.schedule_description}`,
    `  Next run  ${minuteOf(device.next_due_at) ?? '-'}`,
    `  Profile   ${device.profile ?? '-'}`,
    `  Proven    ${minuteOf(device.proven_restorable_at) ?? 'not yet'}`,
    ...device.anomalies.map(
      (hold) =>
        `  Anomaly   ${hold.explanation} The last good one is ${hold.last_good_snapshot.slice(0, 8)}.`,
    ),
    ...(sources.length > 0 ? sources : ['none']).map((source) => `  Source    ${source}`),
  ]);
  for (const { source, message } of device.source_warnings) warn(`${source}: ${message}`);
}

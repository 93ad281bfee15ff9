import { recoveredName } from './adopt.js';

/** What a recovery did. It is also what `recover --json` prints. */
export interface Report {
  /** When the copy that it started from was made. Null if storage had none that could be read. */
  copied_at: Date | null;
  customers: number;
  devices: number;
  snapshots: number;
  /** In storage, and not in the copy. */
  snapshots_added: number;
  /** In the copy, and deleted from storage since. */
  snapshots_dropped: number;
  unknown_customers: string[];
  unknown_devices: { id: string; hostname: string | null }[];
  purges_stopped: string[];
  restores_canceled: string[];
  problems: string[];
}

export function emptyReport(): Report {
  return {
    copied_at: null,
    customers: 0,
    devices: 0,
    snapshots: 0,
    snapshots_added: 0,
    snapshots_dropped: 0,
    unknown_customers: [],
    unknown_devices: [],
    purges_stopped: [],
    restores_canceled: [],
    problems: [],
  };
}

export function possibleLosses({ copied_at }: Report): string[] {
  if (!copied_at) {
    return [
      'No copy of the database could be read. Names, sources, schedules, retention, pins, tokens, history and the',
      'certificate authority are lost, so every device must be enrolled again.',
    ];
  }
  return [
    `Whatever changed after ${copied_at.toISOString()} is lost, apart from snapshots:`,
    '  An agent or an API token that was revoked since then works again. Revoke it again.',
    '  An agent that enrolled since then is refused. Enrol it again.',
    '  Changes to customers, devices, retention, pins and holds, retirements and purges must be made again.',
    '  Later jobs, samples and audit entries are gone, and all enrolment tokens are void.',
  ];
}

export function describeReport(report: Report): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ['', title, ...lines.map((line) => `  ${line}`)];
  return [
    `Recovered customers: ${report.customers}, devices: ${report.devices}, snapshots: ${report.snapshots}.`,
    `Snapshots found only in storage: ${report.snapshots_added}. Deleted since the copy: ${report.snapshots_dropped}.`,
    '',
    ...possibleLosses(report),
    ...section(
      'Customers found only in storage, which need a name:',
      report.unknown_customers.map(recoveredName),
    ),
    ...section(
      'Devices found only in storage, which need a name, sources, a retention and a new enrolment:',
      report.unknown_devices.map(
        ({ id, hostname }) => recoveredName(id) + (hostname ? ` (${hostname})` : ''),
      ),
    ),
    ...section('Devices whose purge was stopped, and must be asked for again:', report.purges_stopped),
    ...section('Restore jobs that were open, and are canceled:', report.restores_canceled),
    ...section('Problems:', report.problems),
    '',
    'Start "bkp-coordinator serve" with the same settings, at the address that the agents know.',
    'All deletion is on hold. Check retention and pins, then run "bkp-coordinator recovery release".',
  ];
}

import { KIND_TITLES } from '../../shared/alert-titles.js';
import type { Names } from '../attention/names.js';
import { grouped } from '../counted.js';
import { localTime, type Letter, type Section } from '../delivery/letter.js';
import type { Alert } from './alert.js';
import type { Digest, Tally } from './digest.js';

function subjectOf({ device_name, tenant_name }: Names): string {
  if (device_name !== null) return `${device_name} (${tenant_name})`;
  return tenant_name ?? 'the platform';
}

function countsOf({ kinds }: Tally): string {
  return kinds.map(({ kind, count }) => `${grouped(count)} ${KIND_TITLES[kind].toLowerCase()}`).join(', ');
}

function endOf({ resolution }: Alert): string {
  return resolution === 'retired' ? 'Retired' : 'Recovered';
}

/** One line that says it all. */
export function headlineOf({ opened, resolved }: Digest): string {
  const [only] = [...opened.items, ...resolved.items];
  if (only && opened.count + resolved.count === 1)
    return `${only.open ? KIND_TITLES[only.kind] : endOf(only)}: ${subjectOf(only)}`;
  const alerts = `${grouped(opened.count)} new ${opened.count === 1 ? 'alert' : 'alerts'}: ${countsOf(opened)}`;
  return [opened.count > 0 && alerts, resolved.count > 0 && `${grouped(resolved.count)} resolved`]
    .filter(Boolean)
    .join('; ');
}

export function letterOfAlerts(digest: Digest, zone: string): Letter {
  const section = (
    title: string,
    tally: Tally,
    time: string,
    row: (alert: Alert & Names) => Section['rows'][number],
  ): Section[] => {
    const unnamed = tally.count - tally.items.length;
    const note = unnamed > 0 ? `And ${grouped(unnamed)} more. In all: ${countsOf(tally)}.` : undefined;
    return tally.count === 0
      ? []
      : [{ title, columns: ['Alert', 'Of', time], rows: tally.items.map(row), note }];
  };
  return {
    subject: headlineOf(digest),
    paragraphs: [],
    sections: [
      ...section('Needs attention', digest.opened, 'Since', (alert) => ({
        tone: alert.severity,
        cells: [KIND_TITLES[alert.kind], subjectOf(alert), localTime(alert.since ?? alert.opened_at, zone)],
        detail: alert.message,
        path: alert.device_id === null ? undefined : `/devices/${alert.device_id}`,
      })),
      ...section('Resolved', digest.resolved, 'Ended', (alert) => ({
        tone: 'none',
        cells: [endOf(alert), subjectOf(alert), localTime(alert.resolved_at ?? alert.opened_at, zone)],
        detail: `Was: ${KIND_TITLES[alert.kind].toLowerCase()}. ${alert.message}`,
        path: alert.device_id === null ? undefined : `/devices/${alert.device_id}`,
      })),
    ],
    zone,
    path: '/alerts',
  };
}

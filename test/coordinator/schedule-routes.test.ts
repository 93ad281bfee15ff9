import { expect, test } from 'vitest';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();

interface Preview {
  zones: {
    label: string;
    zone: string;
    occurrences: { time: string; weekday: string }[];
    dst: object | null;
  }[];
}

const preview = (query: Record<string, string>) =>
  rig.api.get<Preview>(
    `/api/schedules/preview?${new URLSearchParams({ from: '2027-01-01T12:00:00Z', ...query })}`,
  );

test.for<[string, string, string, string, object | null]>([
  [
    '0 2 * * 1',
    'America/New_York',
    'Sunday',
    '2027-01-03T21:00:00-05:00',
    { winter: '21:00', summer: '22:00' },
  ],
  [
    '0 2 * * *',
    'Europe/Paris',
    'Saturday',
    '2027-01-02T03:00:00+01:00',
    { winter: '03:00', summer: '04:00' },
  ],
  ['17 0 * * *', 'Asia/Tokyo', 'Saturday', '2027-01-02T09:17:00+09:00', null],
  [
    '0 2 * * *',
    'Australia/Sydney',
    'Saturday',
    '2027-01-02T13:00:00+11:00',
    { winter: '12:00', summer: '13:00' },
  ],
])('%j in %s comes on %s, %s', async ([schedule, zone, weekday, time, dst]) => {
  const reading = (await preview({ schedule, zone })).zones.at(-1)!;
  expect([reading.label, reading.occurrences[0], reading.dst]).toEqual(['You', { time, weekday }, dst]);
});

test('a preview gives three runs that stay put in UTC across a change of clocks, and its figures', async () => {
  const shown = await preview({ schedule: '0 2 * * *', zone: 'Europe/Paris', from: '2027-03-26T12:00:00Z' });
  expect(shown).toMatchObject({
    description: 'At 02:00 (UTC)',
    cadence_hours: 24,
    tolerance_hours: 42,
    runs_per_month: 365 / 12,
    occurrences: [27, 28, 29].map((day) => `2027-03-${day}T02:00:00.000Z`),
  });
  expect(shown.zones[1]!.occurrences.map(({ time }) => time.slice(11))).toEqual([
    '03:00:00+01:00',
    '04:00:00+02:00',
    '04:00:00+02:00',
  ]);
});

test("each distinct zone is shown once, and a customer's zone moves no run", async () => {
  const tenant = await rig.addTenant();
  const device = `/api/devices/${await rig.addDevice({ tenant, schedule: '0 2 * * *' })}`;
  const { next_due_at } = await rig.api.get<{ next_due_at: string }>(device);
  await rig.api.call('PATCH', '/api/settings', { timezone: 'Europe/Paris' });
  await rig.api.call('PATCH', `/api/tenants/${tenant}`, { timezone: 'Asia/Tokyo' });
  const labels = async (zone: string) =>
    (await preview({ schedule: '@daily', tenant, zone })).zones.map(({ label }) => label);
  expect(await labels('America/New_York')).toEqual(['UTC', 'Platform', 'Customer', 'You']);
  for (const zone of ['Etc/UTC', 'asia/tokyo'])
    expect(await labels(zone)).toEqual(['UTC', 'Platform', 'Customer']);
  expect(await rig.api.get(device)).toMatchObject({ next_due_at });
});

test('an empty schedule is on demand, and has no runs', async () => {
  expect(await preview({ schedule: '' })).toMatchObject({
    schedule: null,
    occurrences: [],
    runs_per_month: 0,
  });
});

test.for([
  ['schedule=/15+*+*+*', /4 were found/],
  ['schedule=@daily&zone=Mars/Olympus', /zone.*IANA/],
  ['schedule=@daily&from=yesterday', /from.*ISO 8601/],
] as const)('a preview of %s is refused with the reason', async ([query, reason]) => {
  const { status, body } = await rig.api.request('GET', `/api/schedules/preview?${query}`);
  expect([status, body.error.message]).toEqual([400, expect.stringMatching(reason)]);
});

test("the load counts a customer's runs by hour of the week, beside a new schedule's", async () => {
  const tenant = await rig.addTenant();
  for (const schedule of ['0 2 * * 1', '0 2 * * 1', '*/20 2-3 * * mon', null])
    await rig.addDevice({ tenant, schedule });
  await rig.addDevice({ schedule: '* * * * *' });
  await rig.api.call('DELETE', `/api/devices/${await rig.addDevice({ tenant, schedule: '* * * * *' })}`);

  const { hours } = await rig.api.get<{ hours: { runs: number }[] }>(
    `/api/schedules/load?tenant=${tenant}&from=2027-01-01&schedule=5+3+*+*+*`,
  );
  expect(hours).toHaveLength(168);
  expect(hours.filter(({ runs }) => runs > 0)).toMatchObject([
    { weekday: 1, hour: 2, runs: 5, candidate_runs: 0 },
    { weekday: 1, hour: 3, runs: 3, candidate_runs: 1 },
  ]);
});

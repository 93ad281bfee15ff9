import { expect, test } from 'vitest';
import { MAX_ROWS } from '../../coordinator/transfer/sheet.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();

test('the largest file imports with its enrolment tokens, and its export imports back', async () => {
  const rows = Array.from(
    { length: MAX_ROWS },
    (_, n) => `c${n % 100},device ${n},${n % 60} ${n % 24} * * *,/home|/srv/${n}`,
  );
  async function importing(query: string, file: Buffer) {
    const result = await rig.api.post<Record<string, unknown[]>>(`/api/devices/import?${query}`, file);
    return Object.fromEntries(Object.entries(result).map(([name, list]) => [name, list.length]));
  }

  const file = Buffer.from(['customer,name,schedule,paths', ...rows].join('\n'));
  expect(await importing('create_customers=true&enroll=true', file)).toMatchObject({
    created: MAX_ROWS,
    enrollments: MAX_ROWS,
    errors: 0,
  });
  const exported = Buffer.from(await (await rig.api.fetch('GET', '/api/devices/export')).arrayBuffer());
  expect(await importing('', exported)).toMatchObject({ created: 0, updated: MAX_ROWS, errors: 0 });
});

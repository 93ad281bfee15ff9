import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { BkpError } from '../../shared/coded-error.js';
import { describeIssues } from '../../shared/schema-issues.js';
import type { Principal } from '../access/principal.js';
import { batchesOf } from '../database/batches.js';
import { errors } from '../errors.js';
import type { Device } from '../fleet/devices.js';
import { deviceFields, INHERIT } from '../fleet/fields.js';
import { findByName, keyOf, saveDevicesByName, type DeviceRow } from '../fleet/save-devices.js';
import { sourcesSchema, unpackSource } from '../fleet/sources.js';
import { normalizeSchedule } from '../scheduling/expression.js';
import type { KeyedContext } from '../sources/accept.js';
import { hoursIn, valuesOfCells } from './cells.js';
import type { CustomerDirectory } from './customers.js';
import { splitPaths, withPaths } from './paths.js';
import type { Row, Sheet } from './sheet.js';

const ROWS_AT_ONCE = 500;
const MAX_SHOWN_NAME = 200;

const { name: nameField } = deviceFields.shape;

export const importedDevice = deviceFields.partial().extend({
  name: nameField,
  customer: nameField.or(z.literal('')).nullish().describe("A customer's name or id, in place of ?tenant="),
  paths: z
    .union([z.array(z.string()), z.string().transform(splitPaths)])
    .nullish()
    .describe("A short way to give the paths of the device's files source"),
});

export interface ImportResult {
  created: Device[];
  updated: Device[];
  errors: { row: number; name: string; reason: string }[];
}

/** A row that has passed the checks which need no device. */
type CheckedRow = DeviceRow & { source: Row; paths: string[] };

/** One import. A row that is refused changes nothing, and stops no other. */
export class DeviceImport {
  private readonly result: ImportResult = { created: [], updated: [], errors: [] };
  private readonly rowOfDevice = new Map<string, number>();

  constructor(
    private readonly context: KeyedContext,
    private readonly principal: Principal,
    private readonly customers: CustomerDirectory,
  ) {}

  async run({ rows, delimiter }: Sheet): Promise<ImportResult> {
    for (const batch of batchesOf(rows, ROWS_AT_ONCE)) {
      const checked: CheckedRow[] = [];
      for (const row of batch) {
        await this.check(row, delimiter).then(
          (sound) => checked.push(sound),
          (error: unknown) => this.refuse(row, error),
        );
      }
      // Refused rows wait for no database, and many of them must not hold up other requests.
      await (checked.length > 0 ? this.save(checked) : setImmediate());
    }
    this.result.errors.sort((one, other) => one.row - other.row);
    return this.result;
  }

  private async check(source: Row, delimiter: string | undefined): Promise<CheckedRow> {
    if (source.problem) throw errors.invalid_request(source.problem);
    const values = delimiter ? valuesOfCells(source.values, delimiter) : { ...source.values };
    // JSON that was converted from a sheet has its numbers as text.
    if (typeof values.staleness_hours === 'string') values.staleness_hours = hoursIn(values.staleness_hours);
    if ((values.name ?? '') === '') throw errors.invalid_request('it has no name');
    const parsed = importedDevice.safeParse(values);
    if (!parsed.success) throw errors.invalid_request(describeIssues(parsed.error));
    const { customer, paths, ...fields } = parsed.data;
    if (paths?.length && fields.sources) throw errors.invalid_request('give paths or sources, not both');

    const tenant_id = await this.customers.idOf(customer);
    const earlier = this.rowOfDevice.get(keyOf(tenant_id, fields.name));
    if (earlier !== undefined) throw errors.invalid_request(`row ${earlier} already gives this device`);
    this.rowOfDevice.set(keyOf(tenant_id, fields.name), source.row);
    return { source, tenant_id, fields, paths: paths ?? [] };
  }

  private async save(rows: CheckedRow[]): Promise<void> {
    const found = await findByName(this.context, rows);
    const known = new Map(found.map((device) => [keyOf(device.tenant_id, device.name), device]));
    const ready = rows.flatMap((row) => {
      try {
        return complete(row, known.get(keyOf(row.tenant_id, row.fields.name)));
      } catch (error) {
        this.refuse(row.source, error);
        return [];
      }
    });
    const outcomes = await saveDevicesByName(this.context, this.principal, ready);
    for (const [position, { source, remark }] of ready.entries()) {
      const saved = outcomes[position]!;
      if (saved.outcome === 'refused') {
        this.refuse(source, saved.error);
        continue;
      }
      this.result[saved.outcome].push(saved.device);
      if (remark) this.report(source, remark);
    }
  }

  private refuse(row: Row, error: unknown): void {
    if (!(error instanceof BkpError)) throw error;
    this.report(row, error.message.replace(/^The request is not valid/, 'The row is not valid'));
  }

  private report({ row, values: { name } }: Row, reason: string): void {
    this.result.errors.push({
      row,
      name: typeof name === 'string' ? name.slice(0, MAX_SHOWN_NAME) : '',
      reason,
    });
  }
}

/** Settles what depends on the device as it is now. A bad schedule costs the row only its schedule. */
function complete(row: CheckedRow, device: Device | undefined): CheckedRow & { remark?: string } {
  const fields = { ...row.fields };
  if (row.paths.length > 0) {
    const sources = sourcesSchema.safeParse(
      withPaths((device?.own.sources ?? []).map(unpackSource), row.paths),
    );
    if (!sources.success) throw errors.invalid_request(`sources: ${describeIssues(sources.error)}`);
    fields.sources = sources.data;
  }
  try {
    if (fields.schedule && fields.schedule.trim().toLowerCase() !== INHERIT)
      normalizeSchedule(fields.schedule);
    return { ...row, fields };
  } catch (error) {
    if (!(error instanceof BkpError)) throw error;
    // A typing mistake must not stop the backups of a device that has them.
    const outcome = device
      ? 'The device keeps the schedule that it had.'
      : 'The device was added unscheduled.';
    return {
      ...row,
      fields: { ...fields, schedule: device ? undefined : null },
      remark: `${error.message} ${outcome}`,
    };
  }
}

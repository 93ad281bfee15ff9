export const MAX_ROWS = 100_000;
export const MAX_FILE_BYTES = 32 * 1024 * 1024;

/** The columns of a file of devices, in the order in which an export writes them. */
export const FIELDS = [
  'customer',
  'name',
  'schedule',
  'staleness_hours',
  'paths',
  'profile',
  'retention',
  'sources',
] as const;

export type Field = (typeof FIELDS)[number];

/** One device as a file gives it. Nothing in it has been checked. */
export interface Row {
  row: number;
  values: Partial<Record<Field, unknown>>;
  /** Why its values cannot be trusted to be in the right columns. */
  problem?: string;
}

export interface Sheet {
  rows: Row[];
  /** The titles of the columns that mean nothing here. */
  ignored: string[];
  /** Of a CSV file. */
  delimiter?: string;
}

const lettersOf = (title: string): string => title.toLowerCase().replace(/[\s_\-()]/g, '');

const TITLES = new Map<string, Field>([
  ...FIELDS.map((field) => [lettersOf(field), field] as const),
  ['tenant', 'customer'],
  ['path', 'paths'],
]);

/** The field that a column's title means, in any case and spacing. */
export function fieldNamed(title: string): Field | undefined {
  return TITLES.get(lettersOf(title));
}

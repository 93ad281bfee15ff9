import { useState, type ReactNode } from 'react';
import { NumberField, Select, type FieldProps } from './fields.js';

const UNITS = { MB: 1e6, GB: 1e9, TB: 1e12, GiB: 2 ** 30, TiB: 2 ** 40 };

type Unit = keyof typeof UNITS;

/** The largest in which it is a whole number, so that 20 GiB is not shown as 21.47483648 GB. */
function unitOf(bytes: number | null): Unit {
  const largestFirst = ['TiB', 'TB', 'GiB', 'GB', 'MB'] as const;
  return (bytes ? largestFirst.find((unit) => bytes % UNITS[unit] === 0) : undefined) ?? 'GB';
}

/** A number of bytes, typed in a larger unit. Null while it is empty. */
export function BytesField(
  props: FieldProps<number | null> & { placeholder?: string; required?: boolean },
): ReactNode {
  const { label, value, onChange } = props;
  const [unit, setUnit] = useState(unitOf(value));
  const amount = value === null ? null : value / UNITS[unit];
  const change = (count: number | null, of: Unit): void => {
    setUnit(of);
    onChange(count === null ? null : Math.round(count * UNITS[of]));
  };
  return (
    <div className="amount">
      <NumberField {...props} min={0} step="any" value={amount} onChange={(count) => change(count, unit)} />
      <Select<Unit>
        label={`Unit of ${label.toLowerCase()}`}
        hideLabel
        options={{ MB: 'MB', GB: 'GB', TB: 'TB', GiB: 'GiB', TiB: 'TiB' }}
        value={unit}
        onChange={(chosen) => change(amount, chosen)}
      />
    </div>
  );
}

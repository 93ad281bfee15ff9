import { useState, type ReactNode } from 'react';
import { NumberField, Select, type FieldProps } from './fields.js';

const UNITS = { MB: 1e6, GB: 1e9, TB: 1e12 };

type Unit = keyof typeof UNITS;

/** A number of bytes, typed in a larger unit. Null while it is empty. */
export function BytesField(
  props: FieldProps<number | null> & { placeholder?: string; required?: boolean },
): ReactNode {
  const { label, value, onChange } = props;
  const [unit, setUnit] = useState<Unit>((value ?? 0) >= UNITS.TB ? 'TB' : 'GB');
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
        options={{ MB: 'MB', GB: 'GB', TB: 'TB' }}
        value={unit}
        onChange={(chosen) => change(amount, chosen)}
      />
    </div>
  );
}

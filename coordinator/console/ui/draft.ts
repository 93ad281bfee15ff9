import { useState } from 'react';

export interface Draft<Fields> {
  values: Fields;
  /** Only what was touched, so that saving undoes nobody else's change. */
  changes: Partial<Fields>;
  /** A field's `value` and `onChange`. */
  field: <Name extends keyof Fields>(
    name: Name,
  ) => { value: Fields[Name]; onChange: (value: Fields[Name]) => void };
  clear: () => void;
}

/** A form's edits, on top of a record that may be refreshed meanwhile. */
export function useDraft<Fields extends object>(saved: Fields): Draft<Fields> {
  const [changes, setChanges] = useState<Partial<Fields>>({});
  const values = { ...saved, ...changes };
  return {
    values,
    changes,
    field: (name) => ({
      value: values[name],
      onChange: (value) => setChanges((before) => ({ ...before, [name]: value })),
    }),
    clear: () => setChanges({}),
  };
}

import type { ReactNode } from 'react';
import { TextField, type FieldProps } from '../../ui/fields.js';

/** A date and time in the viewer's zone, or empty. */
export function BeforeField(props: FieldProps<string>): ReactNode {
  return <TextField type="datetime-local" className="moment" max="9999-01-01T00:00" {...props} />;
}

/** The field's value as the API takes it. A year that is still being typed counts as none. */
export function momentOf(value: string): string | undefined {
  return /^[2-9]\d{3}-/.test(value) ? new Date(value).toISOString() : undefined;
}

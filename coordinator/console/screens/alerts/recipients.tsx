import type { ReactNode } from 'react';
import { TextArea, type FieldProps } from '../../ui/fields.js';

export function RecipientsField(props: Pick<FieldProps<string>, 'value' | 'onChange'>): ReactNode {
  return (
    <TextArea
      label="Recipients"
      description="Up to 20 addresses, one to a line or separated by commas."
      required
      rows={3}
      {...props}
    />
  );
}

/** Also takes what a mail program copies, such as `"Doe, Jo" <jo@example.com>; al@example.com`. */
export function addressesIn(text: string): string[] {
  return text
    .replace(/"[^"]*"/g, '')
    .split(/[,;\n]/)
    .flatMap((entry) =>
      entry.includes('<')
        ? [...entry.matchAll(/<([^<>]*)>|[^\s<>]+@[^\s<>]+/g)].map((found) => found[1] ?? found[0])
        : entry.split(/\s+/),
    )
    .filter(Boolean);
}

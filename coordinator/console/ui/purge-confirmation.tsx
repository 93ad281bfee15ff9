import { useState, type ReactNode } from 'react';
import { TextField } from './fields.js';
import { Form, type FormProps } from './form.js';

interface PurgeConfirmationProps extends Pick<FormProps, 'mutation' | 'onCancel' | 'children'> {
  of: 'customer' | 'device';
  /** Takes the name as it was typed. The API judges it. */
  onConfirm: (confirm: string) => void;
}

export function PurgeConfirmation({ of, onConfirm, children, ...form }: PurgeConfirmationProps): ReactNode {
  const [confirm, setConfirm] = useState('');
  return (
    <Form {...form} onSubmit={() => onConfirm(confirm)} submitLabel="Delete the backups" variant="danger">
      <p>{children}</p>
      <TextField
        label={`Type the ${of}’s name`}
        required
        autoComplete="off"
        value={confirm}
        onChange={setConfirm}
      />
    </Form>
  );
}

import { useState, type ReactNode } from 'react';
import { MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH } from '../../../../shared/password-length.js';
import { api } from '../../api/client.js';
import type { Me } from '../../api/types.js';
import { Checkbox, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { toast } from '../../ui/toast.js';

interface Props {
  person: NonNullable<Me['person']>;
  onDone?: () => void;
}

export function PasswordForm({ person, onDone }: Props): ReactNode {
  const [current, setCurrent] = useState('');
  const [password, setPassword] = useState('');
  const [isShown, setShown] = useState(false);
  const change = api.useMutation('put', '/api/me/password', {
    onSuccess: () => {
      setCurrent('');
      setPassword('');
      toast('Your password is set.');
      onDone?.();
    },
  });
  return (
    <Form
      mutation={change}
      onSubmit={() => change.mutate({ body: { current_password: current, password } })}
      submitLabel="Set password"
    >
      {/* Tells a password manager whose password this is. */}
      <input hidden readOnly autoComplete="username" value={person.email} />
      {!person.may_reset_password && (
        <TextField
          label="Current password"
          type="password"
          autoComplete="current-password"
          required
          value={current}
          onChange={setCurrent}
        />
      )}
      <TextField
        label="New password"
        description={`At least ${MIN_PASSWORD_LENGTH} characters. A few unrelated words work well.`}
        type={isShown ? 'text' : 'password'}
        autoComplete="new-password"
        spellCheck={false}
        required
        minLength={MIN_PASSWORD_LENGTH}
        maxLength={MAX_PASSWORD_LENGTH}
        value={password}
        onChange={setPassword}
      />
      <Checkbox label="Show it" value={isShown} onChange={setShown} />
    </Form>
  );
}

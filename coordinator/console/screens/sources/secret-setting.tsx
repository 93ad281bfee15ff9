import { useState, type ReactNode } from 'react';
import { Button } from '../../ui/button.js';
import { TextField } from '../../ui/fields.js';
import { textOf, type SettingProps } from './setting-schema.js';

/** A saved secret comes as a mask, which is sent back untouched to keep it. */
export function SecretSetting({ label, schema, required, value, onChange }: SettingProps): ReactNode {
  // An input would garble a mask by an edit, and a key of several lines by dropping its line breaks.
  const [isSealed, setSealed] = useState(value !== undefined);
  const description = textOf(schema.description);
  const clear = (): void => {
    setSealed(false);
    onChange(undefined);
  };
  return (
    <div className="secret">
      <TextField
        {...{ label, description, required }}
        type="password"
        autoComplete="new-password"
        readOnly={isSealed}
        placeholder={isSealed ? 'Set, and never shown' : undefined}
        value={isSealed ? '' : (textOf(value) ?? '')}
        onChange={(text) => onChange(text || undefined)}
        onPaste={({ clipboardData }) => {
          const pasted = clipboardData.getData('text');
          if (isSealed || !pasted.trim().includes('\n')) return;
          setSealed(true);
          onChange(pasted);
        }}
      />
      {isSealed && (
        <Button aria-label={`Clear ${label}`} onPress={clear}>
          Clear
        </Button>
      )}
    </div>
  );
}

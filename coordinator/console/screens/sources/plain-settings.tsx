import { useEffect, useState, type ReactNode } from 'react';
import { ROLE_KEYWORD } from '../../../../shared/source-config/schema.js';
import { Checkbox, NumberField, Select, TextArea, TextField } from '../../ui/fields.js';
import { emptied, listOf, numberOf, textOf, type SettingProps } from './setting-schema.js';

export const LITERAL = { className: 'mono', autoComplete: 'off', autoCapitalize: 'off', spellCheck: false };

function framing({ label, schema, required }: SettingProps): {
  label: string;
  required?: boolean;
  description?: string;
} {
  return { label, required, description: textOf(schema.description) };
}

export function TextSetting(props: SettingProps): ReactNode {
  const { schema, onChange } = props;
  const role = textOf(schema[ROLE_KEYWORD]) ?? '';
  const [value, setValue] = useState(textOf(props.value) ?? '');
  // An input would drop the line breaks.
  const [isLong] = useState(value.includes('\n') || role.endsWith('command'));
  const field = { ...framing(props), ...LITERAL, value, placeholder: textOf(schema.default) };
  function change(text: string): void {
    setValue(text);
    // A pasted path, host or URL often brings a space along.
    onChange((role && !isLong ? text.trim() : text) || undefined);
  }
  return isLong ? (
    <TextArea {...field} rows={2} onChange={change} />
  ) : (
    <TextField {...field} onChange={change} />
  );
}

export function ChoiceSetting(props: SettingProps): ReactNode {
  const { schema, required, value, onChange } = props;
  const fallback = textOf(schema.default);
  const unset = required ? 'Choose…' : fallback ? `Default (${fallback})` : 'Default';
  const choices = listOf(schema.enum).map((choice) => [String(choice), String(choice)] as const);
  return (
    <Select<string>
      {...framing(props)}
      options={{ '': unset, ...Object.fromEntries(choices) }}
      value={textOf(value) ?? ''}
      onChange={(choice) => onChange(choice || undefined)}
    />
  );
}

export function NumberSetting(props: SettingProps): ReactNode {
  const { schema, value, onChange } = props;
  return (
    <NumberField
      {...framing(props)}
      step={schema.type === 'integer' ? 1 : 'any'}
      min={numberOf(schema.minimum)}
      max={numberOf(schema.maximum)}
      placeholder={numberOf(schema.default)?.toString()}
      value={numberOf(value) ?? null}
      onChange={(number) => onChange(number ?? undefined)}
    />
  );
}

export function FlagSetting({ label, schema, required, value, onChange }: SettingProps): ReactNode {
  // A box that is left alone looks like an answer, and so must give one.
  useEffect(() => {
    if (required && value === undefined) onChange(false);
  });
  const description = textOf(schema.description);
  return <Checkbox {...{ label, description, onChange }} value={(value ?? schema.default) === true} />;
}

export function LinesSetting(props: SettingProps): ReactNode {
  const { schema, value, onChange } = props;
  const [text, setText] = useState(listOf(value ?? schema.default).join('\n'));
  return (
    <TextArea
      {...framing(props)}
      {...LITERAL}
      description={[textOf(schema.description), 'One on each line.'].filter(Boolean).join('. ')}
      rows={3}
      value={text}
      onChange={(typed) => {
        setText(typed);
        const lines = typed.split('\n').flatMap((line) => line.trim() || []);
        onChange(lines.length > 0 ? lines : emptied(props, []));
      }}
    />
  );
}

export function JsonSetting(props: SettingProps): ReactNode {
  const { schema, value, onChange } = props;
  const [text, setText] = useState(value === undefined ? '' : JSON.stringify(value, null, 2));
  const [error, setError] = useState('');
  function change(typed: string): void {
    setText(typed);
    try {
      onChange(typed.trim() === '' ? undefined : JSON.parse(typed));
      setError('');
    } catch {
      setError('This is not valid JSON. Text goes in double quotes.');
    }
  }
  return (
    <TextArea
      {...framing(props)}
      {...LITERAL}
      ref={(area) => area?.setCustomValidity(error)}
      description={[textOf(schema.description), 'As JSON.'].filter(Boolean).join('. ')}
      placeholder={JSON.stringify(schema.default)}
      rows={Math.min(text.split('\n').length, 12)}
      error={error}
      value={text}
      onChange={change}
    />
  );
}

import { useEffect, useId, useState, type ComponentProps, type ReactNode } from 'react';

const TYPING_PAUSE_MS = 200;

export interface FieldProps<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
  description?: ReactNode;
  /** Why the value is refused. */
  error?: ReactNode;
  /** Keeps the label for screen readers only. */
  hideLabel?: boolean;
}

type With<Value, Tag extends 'input' | 'textarea' | 'select'> = FieldProps<Value> &
  Omit<ComponentProps<Tag>, 'value' | 'onChange'>;

interface Wiring {
  id: string;
  'aria-describedby': string | undefined;
  'aria-invalid': boolean;
}

type FrameProps = Omit<FieldProps<unknown>, 'value' | 'onChange'> & {
  children: (wiring: Wiring) => ReactNode;
};

/** A label, a description and an error, tied to any control. */
export function Field({ label, description, error, hideLabel, children }: FrameProps): ReactNode {
  const id = useId();
  const note = error || description;
  return (
    <div className="field">
      <label htmlFor={id} className={hideLabel ? 'unseen' : undefined}>
        {label}
      </label>
      {children({ id, 'aria-describedby': note ? `${id}-note` : undefined, 'aria-invalid': Boolean(error) })}
      {note && (
        <small id={`${id}-note`} data-tone={error ? 'bad' : undefined}>
          {note}
        </small>
      )}
    </div>
  );
}

export function TextField(props: With<string, 'input'>): ReactNode {
  const { label, description, error, hideLabel, onChange, ...input } = props;
  return (
    <Field {...{ label, description, error, hideLabel }}>
      {(wiring) => <input {...wiring} {...input} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

export function TextArea(props: With<string, 'textarea'>): ReactNode {
  const { label, description, error, hideLabel, onChange, ...area } = props;
  return (
    <Field {...{ label, description, error, hideLabel }}>
      {(wiring) => <textarea {...wiring} {...area} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

/** Null while it is empty. Whole numbers only, unless `step` says otherwise. */
export function NumberField({ value, onChange, ...rest }: With<number | null, 'input'>): ReactNode {
  const read = (text: string): number | null => (text === '' ? null : Number(text));
  // What was typed is kept while it means the same, or "1.0" could never become "1.05".
  const [typed, setTyped] = useState('');
  return (
    <TextField
      type="number"
      {...rest}
      value={read(typed) === value ? typed : String(value ?? '')}
      onChange={(text) => {
        setTyped(text);
        onChange(read(text));
      }}
    />
  );
}

/** `options` gives each value its label. */
export function Select<Value extends string>(
  props: With<Value, 'select'> & { options: Partial<Record<Value, string>> },
): ReactNode {
  const { label, description, error, hideLabel, onChange, options, ...select } = props;
  return (
    <Field {...{ label, description, error, hideLabel }}>
      {(wiring) => (
        <select {...wiring} {...select} onChange={({ target }) => onChange(target.value as Value)}>
          {Object.entries<string | undefined>(options).map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox(props: With<boolean, 'input'>): ReactNode {
  const { label, description, error, hideLabel, value, onChange, ...input } = props;
  return (
    <div className="checkbox">
      <Field {...{ label, description, error, hideLabel }}>
        {(wiring) => (
          <input
            type="checkbox"
            {...wiring}
            {...input}
            checked={value}
            onChange={({ target }) => onChange(target.checked)}
          />
        )}
      </Field>
    </div>
  );
}

/** A value once it has stopped changing, for asking the API about what is being typed. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** A list's search box. It starts from `value`, and calls `onChange` at each key: pass that through `useSettled`. */
export function SearchField({ label, value, onChange }: FieldProps<string | undefined>): ReactNode {
  // The address follows a moment after a key, which is too late for the caret.
  const [typed, setTyped] = useState<string>();
  return (
    <TextField
      type="search"
      label={label}
      hideLabel
      placeholder={label}
      value={typed ?? value ?? ''}
      onBlur={() => setTyped(undefined)}
      onChange={(text) => {
        setTyped(text);
        onChange(text || undefined);
      }}
    />
  );
}

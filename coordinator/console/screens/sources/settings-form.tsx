import { useState, type ReactNode } from 'react';
import type { ConfigSchema } from '../../../../shared/source-config/schema.js';
import { Checkbox, TextField } from '../../ui/fields.js';
import {
  ChoiceSetting,
  FlagSetting,
  JsonSetting,
  LinesSetting,
  LITERAL,
  NumberSetting,
  TextSetting,
} from './plain-settings.js';
import { Rows } from './rows.js';
import { SecretSetting } from './secret-setting.js';
import {
  emptied,
  kindOf,
  labelOf,
  listOf,
  schemaOf,
  textOf,
  type Kind,
  type SettingProps,
} from './setting-schema.js';

type Settings = Record<string, unknown>;

const CONTROLS: Record<Kind, (props: SettingProps) => ReactNode> = {
  secret: SecretSetting,
  choice: ChoiceSetting,
  text: TextSetting,
  number: NumberSetting,
  flag: FlagSetting,
  lines: LinesSetting,
  json: JsonSetting,
  list: ListSetting,
  group: GroupSetting,
  table: TableSetting,
};

/** The control that suits a schema. It stays the same while its value is edited. */
export function Setting(props: SettingProps): ReactNode {
  const [kind] = useState(() => kindOf(props.schema, props.value));
  const Control = CONTROLS[kind];
  return <Control {...props} />;
}

interface SettingsFormProps {
  schema: ConfigSchema;
  value: Settings;
  onChange: (value: Settings) => void;
}

/** An object's settings. The required, the set and the first few are in view, and the rest fold away. */
export function SettingsForm({ schema, value, onChange }: SettingsFormProps): ReactNode {
  const required = listOf(schema.required);
  const properties = Object.entries(schemaOf(schema.properties));
  const [firstValue] = useState(value);
  const leading = required.length > 0 ? 2 : 5;
  const { main = [], more = [] } = Object.groupBy(properties, ([key], place) =>
    place < leading || required.includes(key) || Object.hasOwn(firstValue, key) ? 'main' : 'more',
  );
  function set(key: string, setting: unknown): void {
    const all = Object.entries({ ...value, [key]: setting });
    onChange(Object.fromEntries(all.filter(([, one]) => one !== undefined)));
  }
  const controls = (some: typeof properties): ReactNode => (
    <div className="settings">
      {some.map(([key, property]) => (
        <Setting
          key={key}
          label={labelOf(key, schemaOf(property))}
          schema={schemaOf(property)}
          required={required.includes(key)}
          value={Object.hasOwn(value, key) ? value[key] : undefined}
          onChange={(setting) => set(key, setting)}
        />
      ))}
    </div>
  );
  return (
    <>
      {controls(main)}
      {more.length > 0 && (
        // The browser can only point at a refused field that is in view.
        <details
          className="more-settings"
          onInvalidCapture={({ currentTarget }) => (currentTarget.open = true)}
        >
          <summary>More settings</summary>
          {controls(more)}
        </details>
      )}
    </>
  );
}

function Section({ label, schema, children }: SettingProps & { children: ReactNode }): ReactNode {
  const description = textOf(schema.description);
  return (
    <fieldset className="stack tight">
      <legend>
        {label} {description && <small>{description}</small>}
      </legend>
      {children}
    </fieldset>
  );
}

function GroupSetting(props: SettingProps): ReactNode {
  const { label, schema, required, value, onChange } = props;
  return (
    <Section {...props}>
      {!required && (
        <Checkbox
          label={`Set ${label.toLowerCase()}`}
          description={schema.default !== undefined && `By default ${JSON.stringify(schema.default)}`}
          value={value !== undefined}
          onChange={(isSet) => onChange(isSet ? schemaOf(schema.default) : undefined)}
        />
      )}
      {(required || value !== undefined) && (
        <SettingsForm schema={schema} value={schemaOf(value)} onChange={onChange} />
      )}
    </Section>
  );
}

function ListSetting(props: SettingProps): ReactNode {
  const { schema, value, onChange } = props;
  return (
    <Section {...props}>
      <Rows<unknown>
        noun="item"
        rows={listOf(value ?? schema.default)}
        blank={() => undefined}
        onChange={(rows) => onChange(rows.length > 0 ? rows : emptied(props, []))}
      >
        {(item, change) => (
          <Setting label="Value" required schema={schemaOf(schema.items)} value={item} onChange={change} />
        )}
      </Rows>
    </Section>
  );
}

function TableSetting(props: SettingProps): ReactNode {
  const { schema, value, onChange } = props;
  const [rows, setRows] = useState<[string, unknown][]>(Object.entries(schemaOf(value ?? schema.default)));
  function changeAll(changed: typeof rows): void {
    setRows(changed);
    onChange(changed.length > 0 ? Object.fromEntries(changed) : emptied(props, {}));
  }
  return (
    <Section {...props}>
      <Rows noun="entry" rows={rows} blank={(): [string, unknown] => ['', undefined]} onChange={changeAll}>
        {([name, setting], change, place) => {
          const error =
            name && rows.findIndex(([other]) => other === name) < place ? 'This name is taken.' : '';
          return (
            <div className="settings">
              <TextField
                {...LITERAL}
                label="Name"
                required
                ref={(input) => input?.setCustomValidity(error)}
                error={error}
                value={name}
                onChange={(typed) => change([typed, setting])}
              />
              <Setting
                label="Value"
                required
                schema={schemaOf(schema.additionalProperties)}
                value={setting}
                onChange={(changed) => change([name, changed])}
              />
            </div>
          );
        }}
      </Rows>
    </Section>
  );
}

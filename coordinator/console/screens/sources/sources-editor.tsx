import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import type { Device, Item } from '../../api/types.js';
import { Select, TextField } from '../../ui/fields.js';
import { Loaded } from '../../ui/states.js';
import { JsonSetting } from './plain-settings.js';
import { Rows } from './rows.js';
import { kindOf, schemaOf, textOf } from './setting-schema.js';
import { SettingsForm } from './settings-form.js';
import './sources.css';

export type Source = Device['sources'][number];
type Plugin = Item<'/api/plugins'>;

interface SourcesEditorProps {
  value: Source[];
  onChange: (value: Source[]) => void;
  /** Whose plugins are offered besides the built-in ones: a device's, else a customer's. */
  deviceId?: string;
  tenant?: string | null;
  readOnly?: boolean;
}

/** Its fields keep what is typed, so give it a new `key` to start again from `value`, as after saving. */
export function SourcesEditor({
  value,
  onChange,
  deviceId,
  tenant,
  readOnly,
}: SourcesEditorProps): ReactNode {
  const query = { device_id: deviceId, tenant: tenant ?? undefined };
  const plugins = api.useQuery('get', '/api/plugins', { params: { query } }, { refetchInterval: PACE.slow });
  const blank = (): Source => ({ name: value.length === 0 ? 'files' : '', plugin: 'files', config: {} });
  return (
    <fieldset className="stack tight sources" aria-label="Sources" disabled={readOnly}>
      <Loaded query={plugins}>
        {({ items }) => (
          <Rows noun="source" rows={value} onChange={onChange} blank={blank}>
            {(source, change) => <SourceFields source={source} plugins={items} onChange={change} />}
          </Rows>
        )}
      </Loaded>
    </fieldset>
  );
}

interface SourceFieldsProps {
  source: Source;
  plugins: Plugin[];
  onChange: (source: Source) => void;
}

function SourceFields({ source, plugins, onChange }: SourceFieldsProps): ReactNode {
  const schema = plugins.find(({ name }) => name === source.plugin)?.schema ?? {};
  const names = [...plugins.map(({ name }) => name), source.plugin];
  const settings = {
    value: source.config,
    onChange: (config: unknown) => onChange({ ...source, config: schemaOf(config) }),
  };
  return (
    <>
      <div className="settings">
        <TextField
          label="Source name"
          description="Its snapshots and their retention go by this name"
          required
          autoComplete="off"
          value={source.name}
          onChange={(name) => onChange({ ...source, name })}
        />
        <Select<string>
          label="Plugin"
          description={textOf(schema.description)}
          options={Object.fromEntries(names.map((name) => [name, name]))}
          value={source.plugin}
          onChange={(plugin) =>
            onChange({ name: source.name === source.plugin ? plugin : source.name, plugin, config: {} })
          }
        />
      </div>
      {kindOf(schema, source.config) === 'group' ? (
        <SettingsForm key={source.plugin} schema={schema} {...settings} />
      ) : (
        <JsonSetting key={source.plugin} label="Settings" schema={{}} {...settings} />
      )}
    </>
  );
}

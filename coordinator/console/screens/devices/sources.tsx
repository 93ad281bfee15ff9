import { useState, type ReactNode } from 'react';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { Checkbox } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { SourcesEditor, type Source } from '../sources/sources-editor.js';
import { useSaveDevice } from './use-save.js';

export function SourcesTab({ device }: { device: Device }): ReactNode {
  const [saves, setSaves] = useState(0);
  // The fields start again from what is saved, in which the secrets are masked.
  const key = `${saves} ${JSON.stringify(device.sources)}`;
  return (
    <Card>
      <SourcesForm key={key} device={device} onSaved={() => setSaves(saves + 1)} />
    </Card>
  );
}

function SourcesForm({ device, onSaved }: { device: Device; onSaved: () => void }): ReactNode {
  const mayManage = useMay('device:manage');
  const wasInherited = device.inherited.includes('sources');
  const [inherits, setInherits] = useState(wasInherited);
  const [sources, setSources] = useState<Source[]>(device.sources);
  const save = useSaveDevice(device.id, onSaved);
  return (
    <Form
      mutation={save}
      onSubmit={() => save.mutate({ sources: inherits ? [] : sources })}
      readOnly={!mayManage}
    >
      {device.profile && (
        <Checkbox label={`Follow the profile ${device.profile}`} value={inherits} onChange={setInherits} />
      )}
      {sources.length === 0 && (
        <Empty title="No sources">
          A source is something to back up: folders, a database, a command’s output.
        </Empty>
      )}
      {(wasInherited || !inherits) && (
        <SourcesEditor
          key={String(inherits)}
          deviceId={device.id}
          readOnly={inherits || !mayManage}
          value={inherits ? device.sources : sources}
          onChange={setSources}
        />
      )}
    </Form>
  );
}

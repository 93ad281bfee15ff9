import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { client } from '../../api/client.js';
import { useMay, useMe } from '../../api/me.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { useDraft } from '../../ui/draft.js';
import { Checkbox, Field, Select, TextArea } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Card, Facts, Page } from '../../ui/page.js';
import { CustomerPicker } from '../../ui/pickers.js';
import { ImportResult, type Imported } from './import-result.js';

const EXAMPLE = 'customer,name,schedule,paths\nAcme,web-1,0 2 * * *,/home|/etc';

const ENCODINGS = {
  'utf-8': 'Unicode',
  'windows-1252': 'Western European (Windows-1252)',
  'windows-1250': 'Central European (Windows-1250)',
  'windows-1251': 'Cyrillic (Windows-1251)',
  shift_jis: 'Japanese (Shift JIS)',
  gb18030: 'Chinese (GB 18030)',
};

const COLUMNS = {
  name: 'Required. A name that the customer already has is updated.',
  customer: 'A customer’s name. Required unless one is chosen.',
  schedule: 'Five cron fields in UTC, or “none” for on demand.',
  paths: 'Folders to back up, separated by |.',
  profile: 'A profile’s name.',
  staleness_hours: 'How long it may go without a success.',
};

/** A browser refuses to read a file that was saved again after it was chosen. */
function bytesOf(file: File): Promise<ArrayBuffer> {
  return file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or moved since it was chosen. Choose it again.`);
  });
}

export default function Import(): ReactNode {
  const tenant = useTenant();
  const [, setCustomer] = useSearchParam('customer');
  const isConfined = useMe().tenant !== null;
  const mayCreate = useMay('tenant:manage') && !tenant;
  const [file, setFile] = useState<File>();
  const { values, field } = useDraft({ pasted: '', encoding: 'utf-8', enroll: false, create: false });

  const upload = useMutation({
    async mutationFn(): Promise<Imported | undefined> {
      const { pasted, encoding, enroll, create } = values;
      const isJson = file ? /\.json$/i.test(file.name) : pasted.trimStart().startsWith('[');
      const query = {
        tenant,
        enroll: String(enroll),
        create_customers: String(create && mayCreate),
        encoding: file && encoding,
      };
      const bytes = file && (await bytesOf(file));
      const answer = await client.POST('/api/devices/import', {
        params: { query },
        headers: { 'Content-Type': isJson ? 'application/json' : 'text/csv' },
        body: pasted,
        // The file goes as the bytes that it is, and the coordinator reads them.
        bodySerializer: () => bytes ?? pasted,
      });
      return answer.data;
    },
  });

  const exportLink = (
    <a
      className="button"
      href={`/api/devices/export${tenant ? `?${new URLSearchParams({ tenant })}` : ''}`}
      download
    >
      <Download /> Export as CSV
    </a>
  );
  return (
    <Page
      title="Import"
      description="Add and update devices from a spreadsheet. An import never removes one."
      actions={exportLink}
    >
      {upload.data && <ImportResult key={upload.submittedAt} result={upload.data} />}
      <div className="columns">
        <Card title="Devices to import">
          <Form
            mutation={upload}
            onSubmit={() => upload.mutate()}
            submitLabel="Import"
            readOnly={!useMay('device:manage')}
          >
            <Field label="File" description="CSV or JSON, with up to 100,000 devices.">
              {(wiring) => (
                <input
                  {...wiring}
                  type="file"
                  accept=".csv,.tsv,.txt,.json"
                  // Emptied first, or the same file would not be read again once its rows were corrected.
                  onClick={({ currentTarget }) => {
                    currentTarget.value = '';
                    setFile(undefined);
                  }}
                  onChange={({ target }) => setFile(target.files?.[0])}
                />
              )}
            </Field>
            {file ? (
              <Select<string> label="Encoding" options={ENCODINGS} {...field('encoding')} />
            ) : (
              <TextArea
                label="Or paste rows"
                className="mono"
                rows={5}
                required
                spellCheck={false}
                placeholder={EXAMPLE}
                {...field('pasted')}
              />
            )}
            {!isConfined && (
              <CustomerPicker
                label="Customer of every row"
                placeholder="As each row says"
                value={tenant ?? null}
                onChange={setCustomer}
              />
            )}
            {mayCreate && <Checkbox label="Add the customers that are missing" {...field('create')} />}
            <Checkbox
              label="Make enrolment tokens"
              description="For its devices that have no agent. They last 24 hours."
              {...field('enroll')}
            />
          </Form>
        </Card>
        <Card title="Columns" description="The first row names them. One that is left out changes nothing.">
          <Facts of={COLUMNS} />
        </Card>
      </div>
    </Page>
  );
}

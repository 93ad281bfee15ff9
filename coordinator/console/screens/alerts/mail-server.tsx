import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Answer } from '../../api/types.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { useDraft } from '../../ui/draft.js';
import { NumberField, Select, TextArea, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { toast } from '../../ui/toast.js';

type Server = Answer<'/api/mail-server'>['server'];

const SECURITIES = { starttls: 'STARTTLS', tls: 'TLS from the start', none: 'None, for a local relay' };

/** For where mail is expected. Only the platform's admins can see the server, or set one. */
export function MailServerNotice(): ReactNode {
  const { data } = api.useQuery('get', '/api/mail-server', undefined, { enabled: useMe().tenant === null });
  if (data?.server !== null) return null;
  const setUp = (
    <Link className="button" to="/alerts?tab=mail">
      Set one up
    </Link>
  );
  return (
    <Notice tone="warning" action={setUp}>
      There is no mail server, so email waits.
    </Notice>
  );
}

export function MailServer(): ReactNode {
  const query = api.useQuery('get', '/api/mail-server');
  const forget = (
    <ConfirmButton
      label="Forget"
      title="Forget the mail server?"
      confirmLabel="Forget"
      onConfirm={() => client.DELETE('/api/mail-server')}
    >
      Email waits until there is another.
    </ConfirmButton>
  );
  return (
    <Card
      title="Mail server"
      description="All alerts and reports are mailed through it. An email channel’s Test button tries it."
      actions={query.data?.server && forget}
    >
      <Loaded query={query}>
        {({ server }) => <ServerForm key={String(server === null)} server={server} />}
      </Loaded>
    </Card>
  );
}

function ServerForm({ server }: { server: Server }): ReactNode {
  const { values, field } = useDraft({
    host: server?.host ?? '',
    port: server?.port ?? null,
    security: server?.security ?? 'starttls',
    from: server?.from ?? '',
    username: server?.username ?? '',
    password: '',
    ca: server?.ca ?? '',
  });
  const save = api.useMutation('put', '/api/mail-server', {
    onSuccess() {
      field('password').onChange('');
      toast('Saved the mail server.');
    },
  });
  const { host, port, security, from, username, password, ca } = values;
  const isSecure = security !== 'none';
  const login = isSecure && {
    username: username.trim() || null,
    password: password || undefined,
    ca: ca || null,
  };
  const submit = (): void =>
    save.mutate({ body: { host: host.trim(), port: port ?? undefined, security, from, ...login } });
  return (
    <Form mutation={save} onSubmit={submit}>
      <div className="fields">
        <TextField label="Host" required placeholder="smtp.example.com" {...field('host')} />
        <Select label="Security" options={SECURITIES} {...field('security')} />
        <NumberField label="Port" min={1} max={65535} placeholder="The usual one" {...field('port')} />
      </div>
      <div className="fields">
        <TextField label="Sender’s address" type="email" required {...field('from')} />
        {isSecure && <TextField label="User" autoComplete="off" {...field('username')} />}
        {isSecure && (
          <TextField
            label="Password"
            type="password"
            autoComplete="new-password"
            description={server?.username && 'Left empty, it stays. A new server or user needs it again.'}
            {...field('password')}
          />
        )}
      </div>
      {isSecure && (
        <TextArea
          label="Certificate authority"
          className="mono"
          rows={3}
          description="In PEM, and only for a server whose certificate is from a private authority."
          {...field('ca')}
        />
      )}
    </Form>
  );
}

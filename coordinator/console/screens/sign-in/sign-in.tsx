import { useState, type ReactNode } from 'react';
import { Link, useLocation } from 'react-router';
import { api } from '../../api/client.js';
import { useSearchParam } from '../../layout/address.js';
import { Button } from '../../ui/button.js';
import { TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Failure } from '../../ui/states.js';
import { arriveAt, NEXT_KEY } from './arrive.js';
import { Door } from './door.js';

export default function SignIn(): ReactNode {
  const token = useLocation().hash.slice(1);
  return token ? <WithLink key={token} token={token} /> : <WithCredentials />;
}

/** It waits for a press: a mail scanner that opens the link must not use it up, nor a stranger's link sign anyone in. */
function WithLink({ token }: { token: string }): ReactNode {
  const signIn = api.useMutation('post', '/api/session/link', { onSuccess: () => arriveAt('/welcome') });
  return (
    <Door title="Welcome" description="This link signs you in, and works once.">
      <Form mutation={signIn} onSubmit={() => signIn.mutate({ body: { token } })} submitLabel="Sign in">
        {null}
      </Form>
      <Link className="door-aside" to="/sign-in">
        Use another way
      </Link>
    </Door>
  );
}

function WithCredentials(): ReactNode {
  const [next = '/'] = useSearchParam('next');
  const [email, setEmail] = useState('');
  const [password, setPassword] = useState('');
  const signIn = api.useMutation('post', '/api/session', { onSuccess: () => arriveAt(next) });
  return (
    <Door title="Sign in">
      <Form
        mutation={signIn}
        onSubmit={() => signIn.mutate({ body: { email, password } })}
        submitLabel="Sign in"
      >
        <TextField
          label="Email"
          type="email"
          autoComplete="username"
          autoFocus
          required
          value={email}
          onChange={setEmail}
        />
        <TextField
          label="Password"
          type="password"
          autoComplete="current-password"
          required
          value={password}
          onChange={setPassword}
        />
      </Form>
      <WithProvider next={next} />
      <small className="door-aside">
        No password, or forgotten it? Ask an admin for a link. The first admin’s comes from{' '}
        <code className="nowrap">bkp-coordinator people add</code>.
      </small>
    </Door>
  );
}

function WithProvider({ next }: { next: string }): ReactNode {
  const { data, error } = api.useQuery('get', '/api/session/methods', undefined, { refetchInterval: false });
  const start = api.useMutation('post', '/api/session/sso/start', {
    onSuccess: ({ url }) => {
      sessionStorage.setItem(NEXT_KEY, next);
      location.assign(url);
    },
  });
  if (!data?.sso) return <Failure error={error} />;
  return (
    <>
      <span className="door-or">or</span>
      <Button isPending={start.isPending} onPress={() => start.mutate({})}>
        Continue with {data.sso}
      </Button>
      <Failure error={start.error} />
    </>
  );
}

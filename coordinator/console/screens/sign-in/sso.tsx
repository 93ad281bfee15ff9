import { useEffect, type ReactNode } from 'react';
import { Link } from 'react-router';
import { api } from '../../api/client.js';
import { Failure, Loading } from '../../ui/states.js';
import { arriveAt, NEXT_KEY } from './arrive.js';
import { Door } from './door.js';

/** Where the provider sends the browser back to. */
export default function SingleSignOn(): ReactNode {
  const { mutate, error } = api.useMutation('post', '/api/session/sso', {
    onSuccess: () => arriveAt(sessionStorage.getItem(NEXT_KEY)),
  });
  useEffect(() => mutate({ body: { answer: location.search } }), [mutate]);
  return (
    <Door title={error ? 'Not signed in' : 'Signing in'}>
      {error ? <Failure error={error} /> : <Loading />}
      <Link className="door-aside" to="/sign-in" replace>
        Back to sign-in
      </Link>
    </Door>
  );
}

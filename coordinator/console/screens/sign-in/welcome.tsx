import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link, Navigate, useNavigate } from 'react-router';
import { hasStatus } from '../../api/client.js';
import { meQuery } from '../../api/me.js';
import { Loaded } from '../../ui/states.js';
import { PasswordForm } from '../account/password-form.js';
import { Door } from './door.js';

/** Follows a link, whose holder would otherwise need another for the next time. */
export default function Welcome(): ReactNode {
  const me = useQuery(meQuery);
  const navigate = useNavigate();
  const person = me.data?.person;
  if (hasStatus(me.error, 401) || (me.data && !person?.may_reset_password))
    return <Navigate to="/" replace />;
  return (
    <Door title="Choose a password" description={person && `You are signed in as ${person.email}.`}>
      <Loaded query={me}>
        {() =>
          person && <PasswordForm person={person} onDone={() => void navigate('/', { replace: true })} />
        }
      </Loaded>
      <Link className="door-aside" to="/" replace>
        Skip for now
      </Link>
    </Door>
  );
}

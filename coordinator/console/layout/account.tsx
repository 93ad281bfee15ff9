import { LogOut } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../api/client.js';
import { useMe } from '../api/me.js';
import { Button } from '../ui/button.js';
import { Link } from '../ui/link.js';
import { toastFailure } from '../ui/toast.js';

/** Who is signed in, at the foot of the navigation. */
export function Account(): ReactNode {
  const { name, role } = useMe();
  // The page is loaded anew, so that nothing which this person saw is kept.
  const signOut = api.useMutation('delete', '/api/session', {
    onSuccess: () => location.assign('/sign-in'),
    onError: toastFailure,
  });
  return (
    <div className="account">
      <Link to="/account" title="Your account">
        <strong>{name}</strong>
        <span className="muted">{role}</span>
      </Link>
      <Button
        variant="quiet"
        aria-label="Sign out"
        isPending={signOut.isPending}
        onPress={() => signOut.mutate({})}
      >
        <LogOut />
      </Button>
    </div>
  );
}

import type { ReactNode } from 'react';
import { useMe } from '../api/me.js';

/** Who is signed in, at the foot of the navigation. */
export function Account(): ReactNode {
  const { name, role } = useMe();
  return (
    <div className="account">
      <strong>{name}</strong>
      <span className="muted">{role}</span>
    </div>
  );
}

import type { ReactNode } from 'react';
import { Badge } from '../../ui/badge.js';

export function Presence({ online, revoked }: { online: boolean; revoked?: boolean }): ReactNode {
  if (revoked) return <Badge tone="bad">Revoked</Badge>;
  return <Badge tone={online ? 'good' : 'neutral'}>{online ? 'Online' : 'Offline'}</Badge>;
}

import type { ReactNode } from 'react';
import { KIND_TITLES } from '../../../../shared/alert-titles.js';
import type { Item } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { Link } from '../../ui/link.js';

export type Alert = Item<'/api/alerts'>;

type Problem = Pick<Alert, 'kind' | 'severity' | 'tenant' | 'tenant_name' | 'device_id' | 'device_name'>;

/** Where to go for one that is about no device. Else it is the customer's page. */
const PLACES: Partial<Record<Alert['kind'], string>> = {
  tampering: '/settings?tab=storage',
  copy_failing: '/settings?tab=recovery',
  saturation: '/customers',
  undeliverable: '/alerts?tab=deliveries',
};

export function KindBadge({ of: { kind, severity } }: { of: Problem }): ReactNode {
  return <Badge tone={severity === 'high' ? 'bad' : 'warning'}>{KIND_TITLES[kind]}</Badge>;
}

/** What a problem is about, as a link to where it can be dealt with. */
export function SubjectLink({ of }: { of: Problem }): ReactNode {
  const whole = PLACES[of.kind] ?? (of.tenant ? `/customers/${of.tenant}` : '/settings');
  return (
    <Link to={of.device_id ? `/devices/${of.device_id}` : whole}>
      {of.device_name ?? of.tenant_name ?? 'The platform'}
    </Link>
  );
}

import type { ReactNode } from 'react';
import { useMe } from '../../api/me.js';
import type { Me } from '../../api/types.js';
import { Select, type FieldProps } from '../../ui/fields.js';
import { asSentence } from '../../ui/format.js';
import { CustomerPicker, useCustomer } from '../../ui/pickers.js';

export type Role = Me['role'];

export const ROLES: Record<Role, { label: string; allows: string }> = {
  viewer: { label: 'Viewer', allows: 'sees states and figures, but no files' },
  operator: { label: 'Operator', allows: 'manages devices, runs backups, and reads and restores files' },
  admin: { label: 'Admin', allows: 'does everything, including retention, access and keys' },
};

type Choice<Value> = Pick<FieldProps<Value>, 'value' | 'onChange'>;

export function RoleField(props: Choice<Role> & { disabled?: boolean }): ReactNode {
  const options = Object.fromEntries(Object.entries(ROLES).map(([role, { label }]) => [role, label]));
  return (
    <Select<Role>
      label="Role"
      description={asSentence(ROLES[props.value].allows)}
      options={options}
      {...props}
    />
  );
}

/** Nothing for a customer's own admin, who has no choice. */
export function ReachField(props: Choice<string | null>): ReactNode {
  if (useMe().tenant) return null;
  const description = props.value
    ? 'Sees this customer only.'
    : 'Sees every customer, and the platform itself.';
  return <CustomerPicker label="Customer" placeholder="All customers" description={description} {...props} />;
}

export function Reach({ tenant }: { tenant: string | null }): ReactNode {
  const customer = useCustomer(tenant);
  return tenant ? customer?.name : <span className="muted">All</span>;
}

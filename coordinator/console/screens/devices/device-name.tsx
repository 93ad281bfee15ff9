import type { ReactNode } from 'react';
import { useTenant } from '../../layout/address.js';
import { Link } from '../../ui/link.js';

interface DeviceNameProps {
  id: string;
  name: string;
  tenant_name: string;
  /** The screen that it leads to. */
  under?: string;
}

/** The first cell of a row, with the customer unless the list is of one. */
export function DeviceName({ id, name, tenant_name, under = '/devices' }: DeviceNameProps): ReactNode {
  const isOneCustomer = useTenant() !== undefined;
  return (
    <>
      <Link to={`${under}/${id}`}>{name}</Link>
      {!isOneCustomer && <small>{tenant_name}</small>}
    </>
  );
}

import type { ReactNode } from 'react';
import { useMay } from '../../api/me.js';
import { useTenant } from '../../layout/address.js';
import { Link } from '../../ui/link.js';
import { Empty } from '../../ui/states.js';

export function FirstSteps(): ReactNode {
  const tenant = useTenant();
  const mayAddCustomers = useMay('tenant:manage') && !tenant;
  if (!useMay('device:manage')) return <Empty title="No devices yet" />;
  const ways = (
    <div className="row">
      {mayAddCustomers && (
        <Link className="button primary" to="/customers">
          Go to customers
        </Link>
      )}
      <Link className={mayAddCustomers ? 'button' : 'button primary'} to="/devices">
        Go to devices
      </Link>
      <Link className="button" to="/import">
        Import a file
      </Link>
    </div>
  );
  return (
    <Empty title="No devices yet" action={ways}>
      {mayAddCustomers ? 'Add a customer, then a device.' : 'Add a device.'} Its page gives the one command to
      run on that machine.
    </Empty>
  );
}

import type { ReactNode } from 'react';
import { useMe } from '../../api/me.js';
import { Card, Facts, Page } from '../../ui/page.js';
import { useCustomer } from '../../ui/pickers.js';
import { Notice } from '../../ui/states.js';
import { ROLES } from '../access/roles.js';
import { PasswordForm } from './password-form.js';
import { Sessions } from './sessions.js';

export default function Account(): ReactNode {
  const { name, role, tenant, person } = useMe();
  const customer = useCustomer(tenant);
  return (
    <Page title="Your account">
      <div className="columns">
        <Card title="About you" description="An admin can change your name and role.">
          <Facts
            of={{
              Name: name,
              Email: person?.email,
              Role: `${ROLES[role].label}: ${ROLES[role].allows}`,
              Customer: tenant ? customer?.name : 'All customers',
            }}
          />
        </Card>
        {person && (
          <Card title="Password" description="Setting it signs you out everywhere else.">
            {person.has_password || person.may_reset_password ? (
              <PasswordForm person={person} />
            ) : (
              <Notice>You have no password. To set one, ask an admin for a sign-in link.</Notice>
            )}
          </Card>
        )}
      </div>
      {person && <Sessions />}
    </Page>
  );
}

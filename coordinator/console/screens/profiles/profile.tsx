import type { ReactNode } from 'react';
import { useNavigate, useParams } from 'react-router';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Profile } from '../../api/types.js';
import { useFilteredPath } from '../../layout/address.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { formatCount } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Page } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { ProfileForm } from './profile-form.js';

export default function ProfilePage(): ReactNode {
  const { id = '' } = useParams();
  const query = api.useQuery('get', '/api/profiles/{id}', { params: { path: { id } } });
  const profile = query.data;
  const description = profile && (
    <>
      For {profile.tenant_name ?? 'every customer'} ·{' '}
      <Link to={`/devices?profile=${id}`}>{formatCount(profile.devices, 'device')}</Link>
    </>
  );
  return (
    <Page
      title={profile?.name ?? 'Profile'}
      parent={{ to: '/profiles', label: 'Profiles' }}
      description={description}
      actions={useMay('device:manage') && profile?.devices === 0 && <Deletion profile={profile} />}
    >
      <Loaded query={query}>{(saved) => <ProfileForm key={id} saved={saved} />}</Loaded>
    </Page>
  );
}

function Deletion({ profile: { id, name } }: { profile: Profile }): ReactNode {
  const navigate = useNavigate();
  const filtered = useFilteredPath();
  async function remove(): Promise<void> {
    await client.DELETE('/api/profiles/{id}', { params: { path: { id } } });
    // At once, or the refresh that follows a change would ask for what is gone.
    await navigate(filtered('/profiles'), { flushSync: true });
  }
  return (
    <ConfirmButton
      label="Delete"
      title={`Delete ${name}?`}
      confirmLabel="Delete the profile"
      onConfirm={remove}
    >
      No device has it, so no backup changes.
    </ConfirmButton>
  );
}

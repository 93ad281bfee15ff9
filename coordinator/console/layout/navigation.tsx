import * as icons from 'lucide-react';
import type { ReactNode } from 'react';
import { NavLink } from 'react-router';
import { useMe } from '../api/me.js';
import type { Me, Permission } from '../api/types.js';
import { useFilteredPath } from './address.js';

interface Entry {
  path: string;
  label: string;
  Icon: icons.LucideIcon;
  needs?: Permission;
  /** Hidden from people who are confined to one customer. */
  platform?: true;
}

function groupsFor({ tenant }: Me): Record<string, Entry[]> {
  return {
    Overview: [
      { path: '/', label: 'Dashboard', Icon: icons.LayoutDashboard },
      { path: '/alerts', label: 'Alerts', Icon: icons.Bell },
      { path: '/reports', label: 'Reports', Icon: icons.FileText },
    ],
    Fleet: [
      tenant
        ? { path: `/customers/${tenant}`, label: 'Customer', Icon: icons.Building2 }
        : { path: '/customers', label: 'Customers', Icon: icons.Building2 },
      { path: '/devices', label: 'Devices', Icon: icons.Server },
      { path: '/schedules', label: 'Schedules', Icon: icons.CalendarClock },
      { path: '/agents', label: 'Agents', Icon: icons.RadioTower },
      { path: '/restore', label: 'Restore', Icon: icons.ArchiveRestore, needs: 'files:read' },
    ],
    Setup: [
      { path: '/profiles', label: 'Profiles', Icon: icons.Layers },
      { path: '/import', label: 'Import', Icon: icons.Upload, needs: 'device:manage' },
      { path: '/settings', label: 'Settings', Icon: icons.Settings, platform: true },
      { path: '/access', label: 'Access', Icon: icons.KeyRound, needs: 'access:manage' },
      { path: '/audit', label: 'Audit', Icon: icons.ScrollText, needs: 'audit:read' },
    ],
  };
}

export function Navigation(): ReactNode {
  const me = useMe();
  const filtered = useFilteredPath();
  const isOpen = ({ needs, platform }: Entry): boolean =>
    (!needs || me.permissions.includes(needs)) && !(platform && me.tenant);
  return (
    <nav aria-label="Screens">
      {Object.entries(groupsFor(me)).map(([group, entries]) => (
        <ul key={group} aria-label={group}>
          {entries.filter(isOpen).map(({ path, label, Icon }) => (
            <li key={path}>
              <NavLink to={filtered(path)} end={path === '/'}>
                <Icon /> {label}
              </NavLink>
            </li>
          ))}
        </ul>
      ))}
    </nav>
  );
}

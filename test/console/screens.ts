import { MARKUP } from '../harness/demo-fleet.js';
import type { Screen } from '../harness/screen-check.js';

const THIS_MONTH = new Date().toISOString().slice(0, 7);

/** Every screen of the console. */
export const SCREENS: Screen[] = [
  // The overview
  {
    name: 'dashboard',
    path: () => '/',
    shows: `reception ${MARKUP}`,
    empty: ({ customers }) => `/?customer=${customers.empty}`,
    insufficient: ({ customers }) => `/?customer=${customers.empty}`,
  },
  { name: 'customers', path: () => '/customers', shows: MARKUP, empty: () => '/customers?search=nobody' },
  {
    name: 'customer',
    path: ({ customers }) => `/customers/${customers.acme}`,
    shows: 'The sum of 1 device',
    empty: ({ customers }) => `/customers/${customers.empty}`,
    insufficient: ({ customers }) => `/customers/${customers.marked}`,
  },
  { name: 'profiles', path: () => '/profiles', shows: MARKUP, empty: () => '/profiles?search=nothing' },
  { name: 'profile', path: ({ profile }) => `/profiles/${profile}`, shows: 'runs a month' },
  { name: 'import', path: () => '/import', shows: 'Devices to import', asksNothing: true },
  { name: 'settings', path: () => '/settings', shows: 'Lock floor' },
  { name: 'settings-storage', path: () => '/settings?tab=storage', shows: 'By the coordinator' },
  { name: 'settings-recovery', path: () => '/settings?tab=recovery', shows: 'Not known to be saved' },

  // Devices and their backups
  {
    name: 'devices',
    path: () => '/devices',
    shows: `reception ${MARKUP}`,
    empty: () => '/devices?tab=retired',
  },
  {
    name: 'device',
    path: ({ devices }) => `/devices/${devices.running}`,
    shows: '18,204 files',
    empty: ({ devices }) => `/devices/${devices.neverBackedUp}`,
    insufficient: ({ devices }) => `/devices/${devices.failing}`,
  },
  {
    name: 'device-snapshots',
    path: ({ devices }) => `/devices/${devices.compliant}?tab=snapshots`,
    shows: 'Added to storage',
    empty: ({ devices }) => `/devices/${devices.neverBackedUp}?tab=snapshots`,
  },
  {
    name: 'device-sources',
    path: ({ devices }) => `/devices/${devices.stale}?tab=sources`,
    shows: 'The files and folders to back up',
  },
  {
    name: 'device-schedule',
    path: ({ devices }) => `/devices/${devices.compliant}?tab=schedule`,
    shows: 'Raw, 12 months',
    insufficient: ({ devices }) => `/devices/${devices.failing}?tab=schedule`,
  },
  {
    name: 'device-retention',
    path: ({ devices }) => `/devices/${devices.compliant}?tab=retention`,
    shows: 'keeps 2 of 2 snapshots',
    empty: ({ devices }) => `/devices/${devices.neverBackedUp}?tab=retention`,
  },
  {
    name: 'device-manage',
    path: ({ devices }) => `/devices/${devices.stale}?tab=manage`,
    shows: 'Move to new hardware',
  },
  {
    name: 'schedules',
    path: () => '/schedules',
    shows: 'The busiest hour is',
    empty: ({ customers }) => `/schedules?customer=${customers.empty}`,
  },
  {
    name: 'agents',
    path: () => '/agents',
    shows: `reception ${MARKUP}`,
    empty: () => '/agents?search=nobody',
  },
  {
    name: 'agent',
    path: ({ agents }) => `/agents/${agents.compliant.agentId}`,
    shows: 'Last heartbeat',
    insufficient: ({ agents }) => `/agents/${agents.failing.agentId}`,
  },
  {
    name: 'restore',
    path: () => '/restore',
    shows: `reception ${MARKUP}`,
    empty: () => '/restore?search=nobody',
  },
  {
    name: 'restore-files',
    path: ({ devices }) => `/restore/${devices.compliant}?path=/`,
    shows: 'Versions',
    empty: ({ devices }) => `/restore/${devices.neverBackedUp}`,
  },
  {
    name: 'restore-changes',
    path: ({ devices }) => `/restore/${devices.compliant}?tab=changes`,
    shows: 'Modified',
    empty: ({ devices }) => `/restore/${devices.stale}?tab=changes`,
  },

  // Alerts and reports
  {
    name: 'alerts',
    path: () => '/alerts',
    shows: `reception ${MARKUP}`,
    empty: ({ customers }) => `/alerts?customer=${customers.empty}`,
  },
  {
    name: 'channels',
    path: () => '/alerts?tab=channels',
    shows: `Front desk ${MARKUP}`,
    empty: ({ customers }) => `/alerts?tab=channels&customer=${customers.empty}`,
  },
  {
    name: 'deliveries',
    path: () => '/alerts?tab=deliveries',
    shows: 'No mail server is set up',
    empty: () => '/alerts?tab=deliveries&state=delivered',
  },
  { name: 'mail-server', path: () => '/alerts?tab=mail', shows: 'Certificate authority' },
  {
    name: 'compliance',
    path: ({ customers }) => `/reports?customer=${customers.marked}`,
    shows: `reception ${MARKUP}`,
    empty: () => '/reports',
    insufficient: ({ customers }) => `/reports?customer=${customers.empty}`,
  },
  {
    name: 'usage',
    path: () => `/reports?tab=usage&month=${THIS_MONTH}`,
    shows: `Harbour Dental ${MARKUP}`,
    empty: () => '/reports?tab=usage&month=2001-01',
    insufficient: ({ customers }) => `/reports?tab=usage&month=${THIS_MONTH}&customer=${customers.empty}`,
  },
  {
    name: 'mailings',
    path: () => '/reports?tab=mailings',
    shows: 'Every Monday',
    empty: ({ customers }) => `/reports?tab=mailings&customer=${customers.empty}`,
  },

  // People and what they did
  { name: 'sign-in', path: () => '/sign-in', shows: 'Ask an admin for a link', as: null, asksNothing: true },
  { name: 'account', path: () => '/account', shows: 'This one' },
  {
    name: 'access',
    path: () => '/access',
    shows: 'Tester',
    empty: ({ customers }) => `/access?customer=${customers.empty}`,
  },
  {
    name: 'audit',
    path: ({ devices }) => `/audit?target=${devices.failing}`,
    shows: `reception ${MARKUP}`,
    empty: () => '/audit?to=2001-01-01',
  },

  // Anything else
  { name: 'not-found', path: () => '/nowhere', shows: 'There is no such screen', asksNothing: true },
];

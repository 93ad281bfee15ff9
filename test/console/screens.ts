import { MARKUP } from '../harness/demo-fleet.js';
import type { Screen } from '../harness/screen-check.js';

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
  { name: 'import', path: () => '/import', shows: 'Devices to import', asksNothing: true },
  { name: 'settings', path: () => '/settings', shows: 'Lock floor' },
  { name: 'settings-storage', path: () => '/settings?tab=storage', shows: 'By the coordinator' },
  { name: 'settings-recovery', path: () => '/settings?tab=recovery', shows: 'Not known to be saved' },

  // Devices and their backups

  // Alerts and reports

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

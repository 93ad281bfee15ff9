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
  },

  // Devices and their backups

  // Alerts and reports

  // People and what they did

  // Anything else
  { name: 'not-found', path: () => '/nowhere', shows: 'There is no such screen', asksNothing: true },
];

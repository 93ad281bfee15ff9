import type { ComponentType } from 'react';
import type { RouteObject } from 'react-router';
import { meQuery } from './api/me.js';
import { queries } from './api/queries.js';
import { CrashPage, NotFoundPage } from './layout/failure-pages.js';
import { Layout } from './layout/layout.js';

/** Each screen is the default export of its own module, which is fetched when it is first opened. */
function screen(path: string, load: () => Promise<{ default: ComponentType }>): RouteObject {
  return { path, lazy: async () => ({ Component: (await load()).default }) };
}

/** Inside the layout, for whoever is signed in. */
const SCREENS: RouteObject[] = [
  // The overview
  screen('/', () => import('./screens/dashboard/dashboard.js')),
  screen('/customers', () => import('./screens/customers/customers.js')),
  screen('/customers/:id', () => import('./screens/customers/customer.js')),
  screen('/profiles', () => import('./screens/profiles/profiles.js')),
  screen('/profiles/:id', () => import('./screens/profiles/profile.js')),
  screen('/import', () => import('./screens/import/import.js')),
  screen('/settings', () => import('./screens/settings/settings.js')),

  // Devices and their backups
  screen('/devices', () => import('./screens/devices/devices.js')),
  screen('/devices/:id', () => import('./screens/devices/device.js')),
  screen('/schedules', () => import('./screens/schedules/schedules.js')),
  screen('/agents', () => import('./screens/agents/agents.js')),
  screen('/agents/:id', () => import('./screens/agents/agent.js')),
  screen('/restore', () => import('./screens/restore/restore.js')),
  screen('/restore/:id', () => import('./screens/restore/browser.js')),

  // Alerts and reports
  screen('/alerts', () => import('./screens/alerts/alerts.js')),
  screen('/reports', () => import('./screens/reports/reports.js')),

  // People and what they did
  screen('/account', () => import('./screens/account/account.js')),
  screen('/access', () => import('./screens/access/access.js')),
  screen('/audit', () => import('./screens/audit/audit.js')),

  // Anything else
  { path: '*', Component: NotFoundPage },
];

export const ROUTES: RouteObject[] = [
  {
    ErrorBoundary: CrashPage,
    HydrateFallback: () => null,
    children: [
      // Open to anyone, and outside the layout
      screen('/sign-in', () => import('./screens/sign-in/sign-in.js')),
      screen('/sign-in/sso', () => import('./screens/sign-in/sso.js')),
      screen('/welcome', () => import('./screens/sign-in/welcome.js')),

      // The rest
      {
        Component: Layout,
        // Asks who is signed in while the screen's code is still on its way.
        loader: () => void queries.prefetchQuery(meQuery),
        shouldRevalidate: () => false,
        children: [{ ErrorBoundary: CrashPage, children: SCREENS }],
      },
    ],
  },
];

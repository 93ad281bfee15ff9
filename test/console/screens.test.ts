import { test } from 'vitest';
import { useConsole } from '../harness/browser.js';
import { checkScreen } from '../harness/screen-check.js';
import { SCREENS } from './screens.js';

const site = useConsole({ fleet: true });

// The acceptance run takes them all, and more thoroughly.
const MAIN_SCREENS = ['dashboard', 'devices', 'device', 'restore-files', 'sign-in'].map((name) =>
  SCREENS.find((screen) => screen.name === name)!,
);

test.for(MAIN_SCREENS)('$name loads, fails and shows its data, passes axe, and fits a phone', (screen) =>
  checkScreen(site, screen),
);

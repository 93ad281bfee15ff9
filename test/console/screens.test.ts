import { test } from 'vitest';
import { useConsole } from '../harness/browser.js';
import { checkScreen } from '../harness/screen-check.js';
import { SCREENS } from './screens.js';

const site = useConsole({ fleet: true });

test.for(SCREENS)('$name loads, fails and shows its data, passes axe, and fits a phone', (screen) =>
  checkScreen(site, screen),
);

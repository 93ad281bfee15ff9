import { test } from 'vitest';
import { SCREENS } from '../console/screens.js';
import { useConsole } from '../harness/browser.js';
import { checkScreen } from '../harness/screen-check.js';

const site = useConsole({ fleet: true });

test.for(SCREENS)('$name passes axe in every state, theme and width, and works by keyboard', (screen) =>
  checkScreen(site, screen, { thorough: true }),
);

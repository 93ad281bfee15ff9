import { createHmac } from 'node:crypto';
import { isSameSecret } from '../keys/digest.js';
import type { MasterKey } from '../keys/master-key.js';
import { KNOWN_BROWSER_LIFETIME } from '../margins.js';
import type { Browser } from './browser.js';
import type { Person } from './people.js';

function markOf(masterKey: MasterKey, { _id, stamp }: Person): string {
  return createHmac('sha256', masterKey.derive('known browsers')).update(`${_id} ${stamp}`).digest('hex');
}

/** A browser in which a person has signed in gets guesses of its own, which no stranger can use up. */
export function rememberBrowser(masterKey: MasterKey, browser: Browser, person: Person): void {
  browser.setCookie('known', markOf(masterKey, person), KNOWN_BROWSER_LIFETIME);
}

export function knowsBrowser(masterKey: MasterKey, browser: Browser, person: Person): boolean {
  const mark = browser.cookie('known');
  return mark !== undefined && isSameSecret(mark, markOf(masterKey, person));
}

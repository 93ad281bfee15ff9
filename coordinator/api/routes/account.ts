import { z } from 'zod';
import { MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH } from '../../../shared/password-length.js';
import { rememberBrowser } from '../../access/known-browser.js';
import { changePassword } from '../../access/passwords.js';
import type { Principal } from '../../access/principal.js';
import { isLive, SIGN_IN_METHODS, startSession, type SignedIn } from '../../access/sessions.js';
import { errors } from '../../errors.js';
import { pageOf, route, timeField } from '../route.js';
import { meView, viewOfMe } from './me-view.js';

const OWN = { permission: 'status:read', reach: 'tenant', only: 'people' } as const;

const sessionView = z.object({
  id: z.string(),
  current: z.boolean(),
  method: z.enum(SIGN_IN_METHODS),
  address: z.string(),
  user_agent: z.string(),
  created_at: timeField,
  seen_at: timeField,
});

function signedInAs({ signedIn }: Principal): SignedIn {
  if (!signedIn) throw errors.closed_to_tokens(OWN.only);
  return signedIn;
}

export const accountRoutes = [
  route({
    method: 'GET',
    path: '/api/me',
    summary: 'Say who is asking, and what they may do',
    permission: 'status:read',
    reach: 'tenant',
    result: meView,
    handle: ({ clock }, { principal }) => Promise.resolve(viewOfMe(principal, clock.now())),
  }),
  route({
    ...OWN,
    method: 'PUT',
    path: '/api/me/password',
    summary: 'Set one’s own password, and end one’s other sessions',
    body: z.strictObject({
      current_password: z
        .string()
        .max(MAX_PASSWORD_LENGTH)
        .optional()
        .describe('Not needed just after a link'),
      password: z
        .string()
        .min(MIN_PASSWORD_LENGTH, `must have at least ${MIN_PASSWORD_LENGTH} characters`)
        .max(MAX_PASSWORD_LENGTH, `must have at most ${MAX_PASSWORD_LENGTH} characters`),
    }),
    status: 204,
    result: z.void(),
    async handle(services, { principal, browser, body: { current_password: current, password } }) {
      const person = await changePassword(services, signedInAs(principal), { current, password });
      await startSession(services, browser, person, 'password');
      rememberBrowser(services.masterKey, browser, person);
    },
  }),
  route({
    ...OWN,
    method: 'GET',
    path: '/api/sessions',
    summary: 'List one’s own sessions, newest first',
    result: pageOf(sessionView),
    async handle({ db, clock }, { principal }) {
      const { person, session: current } = signedInAs(principal);
      const sessions = await db.sessions.find({ person_id: person._id }).sort({ _id: -1 }).toArray();
      const items = sessions
        .filter((session) => isLive(session, person, clock.now()))
        .map(({ _id: id, method, address, user_agent, created_at, seen_at }) => ({
          id,
          current: id === current._id,
          method,
          address,
          user_agent,
          created_at: created_at.toISOString(),
          seen_at: seen_at.toISOString(),
        }));
      return { items, next: null };
    },
  }),
  route({
    ...OWN,
    method: 'DELETE',
    path: '/api/sessions/:id',
    summary: 'End one of one’s own sessions',
    needsNoCopy: true,
    status: 204,
    result: z.void(),
    async handle({ db }, { principal, id }) {
      const { deletedCount } = await db.sessions.deleteOne({ _id: id, person_id: principal.id });
      if (deletedCount === 0) throw errors.not_found('session');
    },
  }),
  route({
    ...OWN,
    method: 'DELETE',
    path: '/api/session',
    summary: 'Sign out',
    needsNoCopy: true,
    status: 204,
    result: z.void(),
    async handle({ db }, { principal, browser }) {
      await db.sessions.deleteOne({ _id: signedInAs(principal).session._id });
      browser.setCookie('session', '', 0);
    },
  }),
];

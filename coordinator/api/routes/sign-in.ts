import { z } from 'zod';
import { MAX_PASSWORD_LENGTH } from '../../../shared/password-length.js';
import { closeAuditEntry, openAuditEntry, STRANGER } from '../../access/audit.js';
import type { Browser } from '../../access/browser.js';
import { holderOfIdentity } from '../../access/identities.js';
import { rememberBrowser } from '../../access/known-browser.js';
import { redeemLink } from '../../access/links.js';
import { holderOfPassword } from '../../access/passwords.js';
import type { Person } from '../../access/people.js';
import { principalOf, startSession, type Session } from '../../access/sessions.js';
import type { SingleSignOn } from '../../access/sso.js';
import { countGuess, networkOf } from '../../access/throttle.js';
import { errors } from '../../errors.js';
import { MAX_GUESSES_BY_ADDRESS } from '../../margins.js';
import type { Services } from '../../services.js';
import { describeFailure } from '../failures.js';
import { emailField, openRoute, type OpenRoute } from '../route.js';
import { meView, viewOfMe } from './me-view.js';

interface WayIn<Body> {
  path: string;
  summary: string;
  method: Session['method'];
  body: z.ZodType<Body>;
  prove(services: Services, browser: Browser, body: Body): Promise<Person>;
}

/** A route that turns some proof of who a person is into a session, and audits how that went. */
function signInRoute<Body extends object>(way: WayIn<Body>): OpenRoute {
  const { path, summary, method } = way;
  return openRoute({
    method: 'POST',
    path,
    summary,
    body: way.body,
    result: meView,
    async handle(services, { browser, body }) {
      const act = {
        address: browser.address,
        action: `POST ${path}`,
        summary,
        target: null,
        details: { body },
      };
      const person = await way
        .prove(services, browser, body)
        .then(requireEnabled)
        .catch(async (failure: unknown) => {
          const { status, error } = describeFailure(failure);
          if (status === 401 && (await mayRecordRefusal(services, browser))) {
            const { _id } = await openAuditEntry(services, STRANGER, { ...act, tenant_id: null });
            await closeAuditEntry(services, _id, { status, error_code: error.code });
          }
          throw failure;
        });

      const actor = { id: person._id, name: person.name, role: person.role };
      const entry = await openAuditEntry(services, actor, { ...act, tenant_id: person.tenant_id });
      const session = await startSession(services, browser, person, method);
      rememberBrowser(services.masterKey, browser, person);
      await closeAuditEntry(services, entry._id, { status: 200, target: session._id });
      return viewOfMe(principalOf({ person, session }), services.clock.now());
    },
  });
}

function requireEnabled(person: Person): Person {
  if (person.disabled) throw errors.person_disabled();
  return person;
}

/** Within a limit, or a stranger could fill the database. */
async function mayRecordRefusal(services: Services, { address }: Browser): Promise<boolean> {
  return (await countGuess(services, `refusals ${networkOf(address)}`)).count <= MAX_GUESSES_BY_ADDRESS;
}

function ssoOf({ sso }: Services): SingleSignOn {
  if (!sso) throw errors.sso_unset();
  return sso;
}

export const signInRoutes = [
  openRoute({
    method: 'GET',
    path: '/api/session/methods',
    summary: 'Say how people can sign in',
    result: z.object({
      sso: z.string().nullable().describe("The OpenID Connect provider's name, if there is one"),
    }),
    handle: ({ sso }) => Promise.resolve({ sso: sso?.name ?? null }),
  }),
  signInRoute({
    path: '/api/session',
    summary: 'Sign in with a password',
    method: 'password',
    body: z.strictObject({ email: emailField, password: z.string().max(MAX_PASSWORD_LENGTH) }),
    prove: holderOfPassword,
  }),
  signInRoute({
    path: '/api/session/link',
    summary: 'Sign in with a one-time link',
    method: 'link',
    body: z.strictObject({ token: z.string().describe('What follows the # in the link') }),
    prove: (services, _browser, { token }) => redeemLink(services, token),
  }),
  openRoute({
    method: 'POST',
    path: '/api/session/sso/start',
    summary: 'Start a single sign-on',
    changesNothing: true,
    result: z.object({ url: z.string().describe('Where to send the browser') }),
    handle: async (services, { browser }) => ({ url: await ssoOf(services).start(browser) }),
  }),
  signInRoute({
    path: '/api/session/sso',
    summary: 'Sign in with single sign-on',
    method: 'sso',
    body: z.strictObject({
      answer: z.string().describe('The query with which the provider sent the browser back'),
    }),
    prove: async (services, browser, { answer }) =>
      holderOfIdentity(services, browser, await ssoOf(services).finish(browser, answer)),
  }),
];

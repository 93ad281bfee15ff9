import { randomUUID } from 'node:crypto';
import { parseSetCookie, stringifyCookie } from 'cookie';
import type { LinkView, PersonView } from '../../coordinator/api/routes/people.js';
import { CoordinatorApi } from './coordinator-api.js';

export type Invitation = PersonView & LinkView;
export type PersonFields = Partial<Pick<PersonView, 'email' | 'name' | 'role' | 'tenant'>>;

export const PASSWORD = 'a few unrelated words';

/** A client that keeps cookies and sends what the console's pages do. It starts signed out. */
export class PersonApi extends CoordinatorApi {
  readonly cookies: Record<string, string> = {};

  constructor(
    url: string,
    readonly extraHeaders: Record<string, string> = {},
  ) {
    super(url, '');
  }

  protected override credentials() {
    return { cookie: stringifyCookie(this.cookies), 'x-bkp-console': '1', ...this.extraHeaders };
  }

  override async fetch(method: string, path: string, body?: unknown) {
    const response = await super.fetch(method, path, body);
    for (const { name, value } of response.headers.getSetCookie().map((line) => parseSetCookie(line))) {
      if (value) this.cookies[name] = value;
      else delete this.cookies[name];
    }
    return response;
  }

  signIn(email: string, password = PASSWORD) {
    return this.request('POST', '/api/session', { email, password });
  }

  follow(link: string) {
    return this.request('POST', '/api/session/link', { token: new URL(link).hash.slice(1) });
  }
}

/** Invites a person: an admin of the platform, unless `fields` say otherwise. */
export function invite(admin: CoordinatorApi, fields: PersonFields = {}) {
  const usual = { email: `${randomUUID()}@example.com`, role: 'admin' };
  return admin.post<Invitation>('/api/people', { ...usual, ...fields });
}

/** A new person, signed in by their link. */
export async function signedInPerson(admin: CoordinatorApi, fields: PersonFields = {}) {
  const person = await invite(admin, fields);
  const api = new PersonApi(admin.url);
  const { status, body } = await api.follow(person.link);
  if (status !== 200) throw new Error(`Signing in answered ${status}: ${JSON.stringify(body)}`);
  return { ...person, api };
}

/** The same, with `PASSWORD` set. */
export async function personWithPassword(admin: CoordinatorApi, fields: PersonFields = {}) {
  const person = await signedInPerson(admin, fields);
  await person.api.call('PUT', '/api/me/password', { password: PASSWORD });
  return person;
}

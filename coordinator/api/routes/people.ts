import { z } from 'zod';
import { tenantToGrant } from '../../access/grants.js';
import { makeLink, type SignInLink } from '../../access/links.js';
import { addPerson, getPerson, removePerson, updatePerson, type Person } from '../../access/people.js';
import { ROLES } from '../../access/principal.js';
import { containing } from '../../database/containing.js';
import { findPage, mapPage } from '../../database/paging.js';
import {
  emailField,
  isoOrNull,
  nameField,
  pageOf,
  pageQuery,
  route,
  searchField,
  timeField,
} from '../route.js';

const MANAGING = { permission: 'access:manage', reach: 'tenant' } as const;
/** A person's access outlasts whoever gave it, so through these a token could outlive its expiry or revocation. */
const GRANTING = { ...MANAGING, only: 'people and the admin token' } as const;

const personView = z.object({
  id: z.string(),
  email: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  tenant: z.string().nullable(),
  disabled: z.boolean(),
  has_password: z.boolean(),
  has_sso: z.boolean(),
  link_expires_at: timeField.nullable().describe('Of a link that is yet to be used'),
  signed_in_at: timeField.nullable(),
  created_by: z.string(),
  created_at: timeField,
});

const linkView = z.object({
  link: z.string().describe('Signs its holder in once. It is given only this once'),
  link_expires_at: timeField,
});

export type PersonView = z.infer<typeof personView>;
export type LinkView = z.infer<typeof linkView>;

function viewOf(person: Person, now: Date): PersonView {
  const { _id: id, email, name, role, tenant_id: tenant, link, created_by } = person;
  return {
    id,
    email,
    name,
    role,
    tenant,
    disabled: person.disabled ?? false,
    has_password: person.password_hash !== null,
    has_sso: person.identity !== undefined,
    link_expires_at: link && link.expires_at > now ? link.expires_at.toISOString() : null,
    signed_in_at: isoOrNull(person.signed_in_at),
    created_by,
    created_at: person.created_at.toISOString(),
  };
}

function viewOfLink({ url, expiresAt }: SignInLink): LinkView {
  return { link: url, link_expires_at: expiresAt.toISOString() };
}

export const peopleRoutes = [
  route({
    ...MANAGING,
    method: 'GET',
    path: '/api/people',
    summary: 'List people',
    query: pageQuery.extend({
      email: emailField.optional(),
      search: searchField.optional().describe('Part of a name or an email, in any case'),
    }),
    result: pageOf(personView),
    async handle({ db, clock }, { scope, query: { email, search, ...page } }) {
      const filter = {
        ...scope,
        ...(email && { email }),
        ...(search && { $or: [{ name: containing(search) }, { email: containing(search) }] }),
      };
      return mapPage(await findPage(db.people, filter, page), (person) => viewOf(person, clock.now()));
    },
  }),
  route({
    ...GRANTING,
    method: 'POST',
    path: '/api/people',
    summary: 'Invite a person',
    body: z.strictObject({
      email: emailField,
      name: nameField.optional().describe('By default the email'),
      role: z.enum(ROLES),
      tenant: z.string().nullish().describe("The customer to confine them to; by default the request's own"),
    }),
    status: 201,
    result: personView.extend(linkView.shape),
    async handle(services, { principal, scope, body: { email, name = email, role, tenant } }) {
      const fields = { email, name, role, tenant: tenantToGrant(principal, scope, tenant) };
      const person = await addPerson(services, { ...principal, scope }, fields);
      const link = await makeLink(services, principal, person);
      return { ...viewOf(person, services.clock.now()), ...viewOfLink(link) };
    },
  }),
  route({
    ...GRANTING,
    method: 'PATCH',
    path: '/api/people/:id',
    summary: 'Change or disable a person',
    body: z.strictObject({ name: nameField, role: z.enum(ROLES), disabled: z.boolean() }).partial(),
    result: personView,
    async handle(services, { principal, scope, id, body }) {
      const person = await getPerson(services, scope, id);
      return viewOf(await updatePerson(services, principal, person, body), services.clock.now());
    },
  }),
  route({
    ...GRANTING,
    method: 'POST',
    path: '/api/people/:id/link',
    summary: 'Make a one-time sign-in link for a person',
    needsNoCopy: true,
    status: 201,
    result: linkView,
    handle: async (services, { principal, scope, id }) =>
      viewOfLink(await makeLink(services, principal, await getPerson(services, scope, id))),
  }),
  route({
    ...MANAGING,
    method: 'DELETE',
    path: '/api/people/:id',
    summary: 'Remove a person, and revoke the tokens that they made',
    status: 204,
    result: z.void(),
    handle: async (services, { principal, scope, id }) =>
      removePerson(services, principal, await getPerson(services, scope, id)),
  }),
];

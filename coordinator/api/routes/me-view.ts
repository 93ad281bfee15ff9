import { z } from 'zod';
import { PERMISSIONS_OF, ROLES, type Principal } from '../../access/principal.js';
import { mayResetPassword } from '../../access/sessions.js';
import { isoOrNull, timeField } from '../route.js';

export const holderView = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  tenant: z.string().nullable(),
  expires_at: timeField.nullable(),
});

export const meView = holderView.extend({
  permissions: z.array(z.enum(PERMISSIONS_OF.admin)),
  person: z
    .object({
      email: z.string(),
      has_password: z.boolean(),
      may_reset_password: z.boolean().describe('Whether a password can be set without the current one'),
    })
    .nullable()
    .describe('Null for a token'),
});

export type MeView = z.infer<typeof meView>;

export function viewOfMe({ id, name, role, scope, expiresAt, signedIn }: Principal, now: Date): MeView {
  return {
    id,
    name,
    role,
    tenant: scope.tenant_id ?? null,
    expires_at: isoOrNull(signedIn?.session.expires_at ?? expiresAt),
    permissions: [...PERMISSIONS_OF[role]],
    person: signedIn
      ? {
          email: signedIn.person.email,
          has_password: signedIn.person.password_hash !== null,
          may_reset_password: mayResetPassword(signedIn.session, now),
        }
      : null,
  };
}

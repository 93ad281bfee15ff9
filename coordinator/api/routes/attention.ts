import { z } from 'zod';
import { CONCERN_KINDS, SEVERITIES } from '../../attention/concern.js';
import { withNames } from '../../attention/names.js';
import { surveyConcerns } from '../../attention/survey.js';
import { isoOrNull, route, timeField } from '../route.js';

export const concernView = z.object({
  key: z.string().describe('The same for as long as the problem lasts'),
  kind: z.enum(CONCERN_KINDS),
  severity: z.enum(SEVERITIES),
  tenant: z.string().nullable().describe('Null for what concerns the whole platform'),
  tenant_name: z.string().nullable(),
  device_id: z.string().nullable(),
  device_name: z.string().nullable(),
  message: z.string().describe('What is wrong, in words. It names neither the device nor the customer'),
  since: timeField.nullable().describe('Null where nothing records it'),
});

const attentionView = z.object({
  items: z.array(concernView),
  total: z.int().describe('With those past the limit'),
});

export type AttentionView = z.infer<typeof attentionView>;

export const attentionRoutes = [
  route({
    method: 'GET',
    path: '/api/attention',
    summary: "List what needs attention besides devices' states, worst first",
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({ limit: z.coerce.number().int().min(1).max(1000).default(50) }),
    result: attentionView,
    async handle(services, { scope, query }) {
      const { concerns, total } = await surveyConcerns(services, scope, query.limit);
      const named = await withNames(services, concerns);
      return {
        items: named.map((concern) => ({
          ...concern,
          tenant: concern.tenant_id,
          since: isoOrNull(concern.since),
        })),
        total,
      };
    },
  }),
];

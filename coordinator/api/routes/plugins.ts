import { z } from 'zod';
import { getDevice } from '../../fleet/devices.js';
import { BUILTINS, reportedPlugins } from '../../sources/catalog.js';
import { pageOf, route } from '../route.js';

const pluginView = z.object({
  name: z.string(),
  release: z.string(),
  builtin: z.boolean(),
  live_restore: z.boolean(),
  schema: z.record(z.string(), z.unknown()),
});

export const pluginRoutes = [
  route({
    method: 'GET',
    path: '/api/plugins',
    summary:
      'List the built-in plugins and those that devices report, each with the JSON Schema of its settings',
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({ device_id: z.string().optional() }),
    result: pageOf(pluginView),
    async handle(services, { scope, query: { device_id } }) {
      const device = device_id === undefined ? undefined : await getDevice(services, scope, device_id);
      const reported = await reportedPlugins(services, {
        ...scope,
        ...(device && { device_id: device._id }),
      });
      return { items: [...BUILTINS, ...reported], next: null };
    },
  }),
];

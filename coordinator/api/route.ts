import { z } from 'zod';
import type { Permission, Scope } from '../access/principal.js';
import { ID_PATTERN } from '../database/ids.js';
import type { Services } from '../services.js';

export interface RouteRequest<Query, Body> {
  /** What the token may see, narrowed by `?tenant=`. Every lookup must go through it. */
  scope: Scope;
  /** The path's `:id`, or empty. */
  id: string;
  query: Query;
  body: Body;
}

/** All that there is to know about a route, in one place. */
export interface Route<Query = unknown, Body = unknown, Result = unknown> {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  permission: Permission;
  /** A `platform` route is closed to tokens that are confined to one customer. */
  reach: 'tenant' | 'platform';
  /** Beside `tenant`, which every route takes. */
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** 200 unless given. */
  status?: 201 | 204;
  /** Only what this names is sent. */
  result: z.ZodType<Result>;
  handle(services: Services, request: RouteRequest<Query, Body>): Promise<NoInfer<Result>>;
}

/** Checks a handler against its schemas. */
export function route<Query, Body, Result>(definition: Route<Query, Body, Result>): Route {
  return definition;
}

export const nameField = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not contain control characters');

export const timeField = z.iso.datetime();

export function isoOrNull(time: Date | null | undefined): string | null {
  return time?.toISOString() ?? null;
}

export const pageQuery = z.object({
  cursor: z.string().regex(ID_PATTERN, 'must be the "next" of an earlier page').optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

export function pageOf<Item>(item: z.ZodType<Item>): z.ZodType<{ items: Item[]; next: string | null }> {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}

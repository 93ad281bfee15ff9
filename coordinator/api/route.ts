import type { Readable } from 'node:stream';
import { z } from 'zod';
import type { Browser } from '../access/browser.js';
import type { Permission, Principal, Scope } from '../access/principal.js';
import { ID_PATTERN } from '../database/ids.js';
import type { Services } from '../services.js';

export interface RouteRequest<Query, Body> {
  principal: Principal;
  browser: Browser;
  /** What the token may see, narrowed by `?tenant=`. Every lookup must go through it. */
  scope: Scope;
  /** The path's `:id`, or empty. */
  id: string;
  /** All of the path's parameters, unchecked. */
  params: Record<string, string | undefined>;
  query: Query;
  body: Body;
  /** Fires when the answer has been sent, or the caller has gone. */
  signal: AbortSignal;
}

/**
 * All that there is to know about a route, in one place. Its access check, its part of the OpenAPI
 * document and its entries in the audit log all follow from this.
 */
export interface Route<Query = unknown, Body = unknown, Result = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  permission: Permission;
  /** A `platform` route is closed to tokens that are confined to one customer. */
  reach: 'tenant' | 'platform';
  /** Closes it to other holders of the permission. */
  only?: 'people' | 'people and the admin token';
  /** For a POST that only computes an answer, and so stays out of the audit log. */
  changesNothing?: true;
  /** For a change that can wait for the daily copy of the database. */
  needsNoCopy?: true;
  /** Beside `tenant`, which every route takes. */
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** With `body: upload`: the media types that it takes, each with a schema that only documents it. */
  consumes?: Record<string, z.ZodType>;
  /** 1 MiB unless given. */
  maxBodyBytes?: number;
  /** 200 unless given. */
  status?: 201 | 202 | 204;
  /** Only what this names is sent. */
  result: z.ZodType<Result>;
  /** With `result: download`: the media types that it gives. */
  produces?: string[];
  /** The statuses that the handler may choose instead, by returning a `Reply`. */
  otherResults?: Partial<Record<Reply['status'], z.ZodType>>;
  /** What the audit log should keep of a result, where the request alone does not say what was done. */
  auditDetails?(result: NoInfer<Result>): object;
  /** For a request that can span customers: each one's part of the result, for its own audit log. */
  byCustomer?(result: NoInfer<Result>): Map<string, NoInfer<Result>>;
  handle(services: Services, request: RouteRequest<Query, Body>): Promise<NoInfer<Result> | Reply>;
}

/** A route for someone who is not signed in yet. Only the console's own pages may call it. */
export interface OpenRoute<Body = unknown, Result = unknown> extends Pick<
  Route<unknown, Body, Result>,
  'method' | 'path' | 'summary' | 'changesNothing' | 'body' | 'result'
> {
  permission: null;
  maxBodyBytes: number;
  handle(services: Services, request: { browser: Browser; body: Body }): Promise<NoInfer<Result>>;
}

/** What the OpenAPI document and the audit log need to know about a route of either kind. */
export type Declaration = Omit<Route, 'permission' | 'reach' | 'handle'> & {
  permission: Permission | null;
  reach?: Route['reach'];
};

/** An answer with one of the statuses in a route's `otherResults`. */
export class Reply {
  constructor(
    readonly status: 200 | 201 | 202,
    readonly body: unknown,
  ) {}
}

/** An answer that is streamed. If the stream fails the connection is cut, so a part never looks whole. */
export class Download {
  constructor(
    readonly content: Readable,
    readonly about: { mediaType: string; filename?: string; bytes?: number },
  ) {}
}

export const download = z.instanceof(Download);

/** A body as it was sent, of whatever media type. */
export const upload = z.object({ mediaType: z.string(), bytes: z.instanceof(Buffer) });

export type Upload = z.infer<typeof upload>;

/** Checks a handler against its schemas. */
export function route<Query, Body, Result>(definition: Route<Query, Body, Result>): Route {
  return definition;
}

export function openRoute<Body, Result>(
  definition: Omit<OpenRoute<Body, Result>, 'permission' | 'maxBodyBytes'>,
): OpenRoute {
  return { ...definition, permission: null, maxBodyBytes: 16 * 1024 };
}

export const emailField = z
  .string()
  .trim()
  .toLowerCase()
  .max(254, { abort: true })
  .regex(z.regexes.html5Email, 'must be an email address');

export const nameField = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not contain control characters');

export const searchField = nameField.describe('Part of a name, in any case');

export const flagField = z.stringbool({ truthy: ['true'], falsy: ['false'] });

export const timeField = z.iso.datetime();

export const asOfField = timeField.describe(
  'When the sums were made. Over 2,000 devices or more they are kept for minutes, and at most for an hour',
);

export const momentField = z
  .union(
    [z.iso.datetime({ offset: true }), z.iso.date()],
    'must be an ISO 8601 date, or a time with its zone',
  )
  .refine((text) => /^(19[7-9]|2)/.test(text), 'must be in the years 1970 to 2999')
  .describe('An ISO 8601 time with its zone, or a date, which means its start in UTC');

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

import { z } from 'zod';
import { snapshotPath } from '../../../shared/browse/snapshot-path.js';
import { namesIn, toText, type BytePath } from '../../../shared/filesystem/byte-path.js';
import { ENTRY_TYPES, type EntryType } from '../../../shared/filesystem/entry.js';
import { shortId } from '../../../shared/repository/layout.js';
import { findPage } from '../../database/paging.js';
import { errors } from '../../errors.js';
import { Download, download, pageOf, pageQuery, route, timeField } from '../route.js';
import { ownerIn, snapshotIn } from './lookups.js';

const FILE = 'application/octet-stream';
const FOLDER = 'application/x-tar';

const pathQuery = z.object({
  path: z.string().optional().describe('By default the root'),
  path_base64: z.base64().optional().describe('In place of `path`, for one that is not UTF-8'),
});

const pageBelowQuery = pathQuery.extend({
  cursor: z
    .string()
    .regex(/^[\w-]+$/, 'must be the "next" of an earlier page')
    .optional(),
  limit: pageQuery.shape.limit,
});

const pathView = z.object({
  path: z.string(),
  path_base64: z
    .string()
    .optional()
    .describe('The exact bytes, where they are not UTF-8 and `path` is escaped'),
});
const typeField = z.enum(Object.keys(ENTRY_TYPES) as EntryType[]);

const entryView = pathView.extend({
  type: typeField,
  size: z.number().optional().describe('Of a file'),
  mode: z.string().describe('In octal'),
  uid: z.number(),
  gid: z.number(),
  mtime: z.string().describe('In UTC, with up to nine decimals'),
  link_target: z.string().optional(),
  link_target_base64: z.string().optional(),
});

const versionView = entryView.extend({
  snapshot: z.string().describe('The newest that holds this version'),
  source: z.string(),
  first_seen_at: timeField,
  last_seen_at: timeField,
});

function pathIn({ path, path_base64 }: z.infer<typeof pathQuery>): BytePath {
  if (path_base64 === undefined) return snapshotPath(path ?? '/');
  if (path !== undefined) throw errors.invalid_request('give either path or path_base64');
  return snapshotPath(Buffer.from(path_base64, 'base64'));
}

/** Without what could break a header, pass for a folder, or disguise the extension. */
function filenameOf(name: BytePath): string {
  return toText(name).replace(/[\p{Cc}\p{Bidi_Control}\\\ufffd]/gu, '_');
}

const reading = { method: 'GET', permission: 'files:read', reach: 'tenant' } as const;

export const browsingRoutes = [
  route({
    ...reading,
    path: '/api/devices/:id/snapshots/:snapshot/entries',
    summary: 'List a folder of a snapshot, in name order',
    query: pageBelowQuery,
    result: pageOf(entryView),
    async handle(services, request) {
      const { query } = request;
      const snapshot = await snapshotIn(services, request);
      return services.browsing.ask(snapshot, 'list', { ...query, path: pathIn(query), tree: snapshot.tree });
    },
  }),
  route({
    ...reading,
    path: '/api/devices/:id/snapshots/:snapshot/search',
    summary: 'Search a snapshot by name. Go on until `next` is null: a page can be empty',
    query: pageBelowQuery.extend({
      q: z.string().min(1).max(1000).describe('Part of a name, in any case; or a pattern, as for `bkp find`'),
    }),
    result: z.object({
      items: z.array(entryView),
      next: z.string().nullable(),
      unreadable: z.array(pathView).describe('Damaged folders, which were not searched'),
    }),
    async handle(services, request) {
      const { query } = request;
      const snapshot = await snapshotIn(services, request);
      return services.browsing.ask(snapshot, 'search', {
        ...query,
        path: pathIn(query),
        tree: snapshot.tree,
      });
    },
  }),
  route({
    ...reading,
    path: '/api/devices/:id/snapshots/:snapshot/diff',
    summary: 'List what changed from another snapshot to this one. Go on until `next` is null',
    query: pageBelowQuery.extend({
      base: z.string().describe('The snapshot to compare with'),
      metadata: z
        .enum(['true', 'false'])
        .optional()
        .describe('Also list changes of mode, owner or time alone'),
    }),
    result: pageOf(
      pathView.extend({
        change: z.enum(['added', 'removed', 'type', 'modified', 'metadata']),
        type: typeField,
      }),
    ),
    async handle(services, request) {
      const { query } = request;
      const snapshot = await snapshotIn(services, request);
      return services.browsing.ask(snapshot, 'compare', {
        ...query,
        path: pathIn(query),
        tree: snapshot.tree,
        base: (await snapshotIn(services, request, query.base)).tree,
        metadata: query.metadata === 'true',
      });
    },
  }),
  route({
    ...reading,
    path: '/api/devices/:id/versions',
    summary: "List a file's versions, newest first. A page looks at `limit` snapshots",
    query: pageQuery.extend(pathQuery.shape),
    result: z.object({
      items: z.array(versionView),
      next: z.string().nullable(),
      unreadable: z.array(z.string()).describe('The snapshots in which damage hides the path'),
    }),
    async handle(services, { scope, id, query }) {
      const owner = await ownerIn(services, scope, id);
      const path = pathIn(query);
      const page = await findPage(
        services.db.snapshots,
        { device_id: owner.device_id },
        query,
        'newest first',
      );
      if (page.items.length === 0) return { items: [], next: null, unreadable: [] };
      const snapshots = page.items.map(({ snapshot_id, tree, source, time }) => ({
        id: snapshot_id,
        tree,
        source: source.name,
        time: time.toISOString(),
      }));
      return { ...(await services.browsing.ask(owner, 'versions', { path, snapshots })), next: page.next };
    },
  }),
  route({
    ...reading,
    path: '/api/devices/:id/snapshots/:snapshot/download',
    summary: 'Download a file, or a folder as a tar stream',
    query: pathQuery,
    result: download,
    produces: [FILE, FOLDER],
    async handle(services, request) {
      const snapshot = await snapshotIn(services, request);
      const path = pathIn(request.query);
      const wanted = { tree: snapshot.tree, path };
      const { content, bytes } = await services.browsing.download(snapshot, wanted, request.signal);
      const name = namesIn(path).at(-1);
      const filename = name === undefined ? shortId(snapshot.snapshot_id) : filenameOf(name);
      return bytes === undefined
        ? new Download(content, { mediaType: FOLDER, filename: `${filename}.tar` })
        : new Download(content, { mediaType: FILE, filename, bytes });
    },
  }),
];

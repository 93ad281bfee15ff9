import { z } from 'zod';
import { absolutePath } from '../../shared/absolute-path.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { pluginErrors } from '../errors.js';
import type { Content } from '../sdk/index.js';

const stream = z.custom(
  (value) => typeof value === 'object' && value !== null && Symbol.asyncIterator in value,
  'must be a stream or an async iterable',
);

// Strict, because a misspelt key in a plugin without types would be a backup that silently lacks something.
const contentSchema = z
  .strictObject({
    paths: z.array(absolutePath),
    streams: z.array(z.object({ name: z.string(), data: stream })),
    folders: z.array(z.object({ path: absolutePath, entries: stream })),
    exclude: z.array(z.string()),
    excludeCaches: z.boolean(),
    oneFileSystem: z.boolean(),
    allowEmpty: z.boolean(),
    afterResume: z.boolean(),
    leftOut: z.array(z.string()),
  } satisfies Record<keyof Content, z.ZodType>)
  .partial();

export function confirmContent(content: Content): void {
  const { error } = contentSchema.safeParse(content);
  if (error) throw pluginErrors.content_invalid(describeIssues(error));
}

import { aroundCommandsConfig, field, z } from '../../sdk/index.js';

export const filesConfig = z
  .strictObject({
    paths: z.array(field.readPath()).min(1).max(1000).describe('The files and folders to back up'),
    exclude: z
      .array(z.string().min(1).max(4096))
      .max(1000)
      .default([])
      .describe("Patterns to leave out, in restic's syntax"),
    exclude_caches: z.boolean().default(false).describe('Leave out folders marked with a CACHEDIR.TAG'),
    one_file_system: z.boolean().default(false).describe('Do not cross into other file systems'),
    allow_empty: z.boolean().default(false).describe('Accept a path that had files and now has none'),
    ...aroundCommandsConfig,
  })
  .describe('Files and folders');

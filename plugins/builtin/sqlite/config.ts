import { dumpTimeoutConfig, field, z } from '../../sdk/index.js';

export const sqliteConfig = z
  .strictObject({
    path: field.readPath().describe('The database file'),
    ...dumpTimeoutConfig,
    program: field.program().default('sqlite3').describe('The name or path of sqlite3'),
  })
  .describe('An SQLite database');

export type SqliteConfig = z.infer<typeof sqliteConfig>;

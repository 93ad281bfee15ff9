import { dumpTimeoutConfig, field, loginConfig, serverName, z } from '../../sdk/index.js';

const database = serverName.regex(/^[^/\\. "$]+$/, 'must not contain a space or any of / \\ . " $');

export const mongodbConfig = z
  .strictObject({
    host: field
      .host()
      .default('127.0.0.1')
      .describe("One member's host, or its socket. No other is contacted"),
    port: z.int().min(1).max(65_535).default(27_017).describe("The server's port"),
    user: serverName.optional().describe('The user to connect as'),
    auth_database: database.default('admin').describe('The database in which that user is defined'),
    ...loginConfig,
    database: database
      .optional()
      .describe('By default the whole server. One database needs allow_inconsistent'),
    allow_inconsistent: z
      .boolean()
      .default(false)
      .describe('Accept a dump without the oplog, which writes made meanwhile can tear'),
    ...dumpTimeoutConfig,
    dump_program: field.program().default('mongodump').describe('The name or path of mongodump'),
    restore_program: field
      .restoreProgram()
      .default('mongorestore')
      .describe('The name or path of mongorestore'),
  })
  .refine((config) => config.database === undefined || config.allow_inconsistent, {
    path: ['database'],
    error: 'needs allow_inconsistent, since mongodump can make only the dump of a whole server consistent',
  })
  .refine(
    (config) => (config.user === undefined) === ((config.password ?? config.password_file) === undefined),
    {
      path: ['user'],
      error: 'and a password must be given together',
    },
  )
  .describe('A MongoDB server');

export type MongodbConfig = z.infer<typeof mongodbConfig>;

import { field, z } from '../../sdk/index.js';

const MAX_ITEMS = 100;
const text = z.string().min(1).max(4096);

const route = text.startsWith('/', 'must start with "/"');
const fileInData = text.refine(
  (path) => path.split('/').every((name) => !['', '.', '..'].includes(name) && !name.includes('\0')),
  'must be a path relative to the data folder, such as "scraper/queue.json"',
);

/** Settings for single files, keyed by their path in the data folder. */
export function byFile<Value extends z.ZodType>(value: Value): z.ZodRecord<z.ZodString, Value> {
  return z.record(z.string(), value).superRefine((files, context) => {
    const paths = Object.keys(files);
    if (paths.length > MAX_ITEMS) context.addIssue(`may name at most ${MAX_ITEMS} files`);
    for (const path of paths) {
      const message = fileInData.safeParse(path).error?.issues[0]?.message;
      if (message) context.addIssue({ code: 'custom', path: [path], message });
    }
  });
}

const tokenFile = field
  .tokenFile()
  .optional()
  .describe('A file with the token to send as "Authorization: Bearer"');
const jsonObject = z.record(z.string(), z.json());

const queue = z.strictObject({
  url: field.url().describe('Where the worker listens'),
  token_file: tokenFile,
  poll_seconds: z.number().min(0.01).max(600).default(2).describe('How often to ask whether it is idle'),
  timeout_seconds: z.number().positive().max(86_400).default(900).describe('How long to wait for that'),
  state_path: route.default('/api/state').describe('The route that gives its state'),
  paused_field: text.default('paused').describe('The field that is true when paused; dots go into objects'),
  active_field: text
    .default('active')
    .describe('The field with its present job: null, false, 0 or [] if none'),
  pause_path: route.default('/api/control').describe('The route to POST a pause to'),
  pause_body: jsonObject.default({ action: 'pause' }).describe('The JSON that pauses it'),
  resume_path: route.default('/api/control').describe('The route to POST a resume to'),
  resume_body: jsonObject.default({ action: 'resume' }).describe('The JSON that resumes it'),
});

export const memoryUrl = z.strictObject({
  url: field.url().describe('A route of the application that gives the file’s content'),
  token_file: tokenFile,
});

const RETENTION_LIMITS = { count: 365, days: 3650 };

export const retention = z
  .strictObject({ mode: z.enum(['count', 'days']), value: z.int().min(1) })
  .refine(({ mode, value }) => value <= RETENTION_LIMITS[mode], {
    path: ['value'],
    message: `must be at most ${RETENTION_LIMITS.count} for a count, and ${RETENTION_LIMITS.days} for days`,
  });

export const dataFolderConfig = z
  .strictObject({
    data: field.readPath().describe('The application’s data folder'),
    target: field.writePath().describe('The folder for the archives. It must exist already'),
    prefix: z
      .string()
      .regex(
        /^[A-Za-z0-9][\w.-]{0,63}$/,
        'must be 1 to 64 letters, digits, "_", "." or "-", not led by a sign',
      )
      .default('data')
      .describe('How the archives’ names start. Each application in one target needs its own'),
    queue: queue.optional().describe('The worker to pause'),
    memory: byFile(memoryUrl).default({}).describe('Files that the application holds in memory'),
    memory_timeout_seconds: z.number().positive().max(3600).default(60).describe('How long each may take'),
    patch: byFile(jsonObject).default({}).describe('Fields to set in the archived copies of JSON files'),
    exclude: z
      .array(text)
      .max(1000)
      .default(['runtime*.json', '*.lock', '*.pid', '*.tmp'])
      .describe('Patterns to leave out, in restic’s syntax; "/" is the data folder'),
    symlinks: z.enum(['skip', 'keep']).default('skip').describe('Leave symlinks out, or store them as links'),
    allow_empty: z.boolean().default(false).describe('Accept a data folder that has no files any more'),
    retention: retention.default({ mode: 'count', value: 14 }).describe('Which archives stay in the target'),
  })
  .describe('A running application’s data folder, kept as a local tarball too');

export type DataFolderConfig = z.infer<typeof dataFolderConfig>;
export type QueueConfig = z.infer<typeof queue>;
export type MemoryUrl = z.infer<typeof memoryUrl>;
export type Retention = z.infer<typeof retention>;

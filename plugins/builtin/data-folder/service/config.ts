import { resolve } from 'node:path';
import { describeIssues, field, Patterns, z } from '../../../sdk/index.js';
import { byFile, dataFolderConfig, memoryUrl, retention } from '../config.js';
import { errors } from '../errors.js';
import type { MemoryFunction } from '../memory.js';

const timeOfDay = z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'must be HH:MM, from 00:00 to 23:59');

export const settingsSchema = z.strictObject({ enabled: z.boolean(), time: timeOfDay, retention });
export type Settings = z.infer<typeof settingsSchema>;

const words = z.string().min(1).max(65_536);

const restoreTest = z.strictObject({
  /** A line for `sh`, or a program and its arguments. */
  command: z.union([words, z.array(words).min(1)]),
  health_url: words
    .refine(
      (url) => field.url().safeParse(url.replaceAll('{port}', '1')).success,
      'must be an http or https URL',
    )
    .default('http://127.0.0.1:{port}/health'),
  env: z.record(z.string(), z.string()).default({}),
  timeout_seconds: z.number().positive().max(86_400).default(60),
});

/** Chooses by the kind of value, since a union would report a misspelt key only as "invalid input". */
const memorySource = z.custom<MemoryFunction | z.input<typeof memoryUrl>>().superRefine((source, context) => {
  const issues = typeof source === 'function' ? [] : (memoryUrl.safeParse(source).error?.issues ?? []);
  for (const { path, message } of issues) context.addIssue({ code: 'custom', path, message });
});

const folder = z.string().max(4096).nullish();

const standaloneConfig = dataFolderConfig.extend({
  data: folder,
  target: folder,
  memory: byFile(memorySource).default({}),
  time: timeOfDay.default('03:00'),
  ping_url: field.url().optional(),
  restore_test: restoreTest.optional(),
});

/** The configuration as it is written. Every key is optional. */
export type BackupsConfig = z.input<typeof standaloneConfig>;
export type RestoreTestConfig = z.infer<typeof restoreTest>;

export interface StandaloneConfig extends Omit<z.infer<typeof standaloneConfig>, 'data' | 'target'> {
  data: string;
  /** Undefined: backups are off. */
  target: string | undefined;
}

/** Checks a configuration, and fills in `DATA` and `BACKUP`. */
export function parseConfig(given: unknown): StandaloneConfig {
  const parsed = standaloneConfig.safeParse(given);
  if (!parsed.success) throw errors.config_invalid(describeIssues(parsed.error));
  // A bad pattern is better met now than at three in the morning.
  new Patterns(parsed.data.exclude);
  const data = parsed.data.data ?? process.env.DATA;
  const target = parsed.data.target ?? process.env.BACKUP;
  if (!data) throw errors.data_not_given();
  return { ...parsed.data, data: resolve(data), target: target ? resolve(target) : undefined };
}

import { z } from '../../../sdk/index.js';

export const trigger = z.enum(['manual', 'scheduled', 'catch-up', 'coordinator']);
export type Trigger = z.infer<typeof trigger>;

export const leftOut = z.array(z.object({ path: z.string(), reason: z.string() }));

/** `.<prefix>-backup.json`, an archive's last entry. */
export const manifestSchema = z.object({
  format: z.literal(1),
  time: z.iso.datetime(),
  trigger,
  /** Of bkp. */
  version: z.string(),
  /** How many entries come before this one, and the bytes in them. */
  entries: z.int(),
  bytes: z.int(),
  /** The first of the things that were left out. */
  left_out: leftOut,
  left_out_count: z.int(),
  /** The data folder itself. An entry for it would make tar fail in a folder that another user owns. */
  root: z.object({ mode: z.int(), uid: z.int(), gid: z.int() }),
});

export type Manifest = z.infer<typeof manifestSchema>;

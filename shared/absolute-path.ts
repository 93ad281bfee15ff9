import { isAbsolute } from 'node:path';
import { z } from 'zod';

const MAX_PATH_LENGTH = 4096;

/** A path on a device, as settings name it. */
export const absolutePath = z
  .string()
  .max(MAX_PATH_LENGTH)
  .refine(isAbsolute, 'must be an absolute path')
  .refine((path) => !path.includes('\0'), 'must not contain a NUL character');

import { z } from 'zod';

// The name becomes a snapshot tag, and restic splits tags at commas.
export const sourceName = z
  .string()
  .regex(/^[^\s,\p{C}]([^,\p{C}]{0,98}[^\s,\p{C}])?$/u, 'must be 1 to 100 characters, with no comma');

import { readFileSync } from 'node:fs';

/** Differs each time the machine starts. Undefined where the kernel does not tell. */
export function bootId(): string | undefined {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  } catch {
    return undefined;
  }
}

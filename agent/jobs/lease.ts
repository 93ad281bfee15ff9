import type { Lease } from '../../shared/generated/bkp/v1/job.js';

export function sameLease(a: Lease | undefined, b: Lease | undefined): boolean {
  return a?.jobId === b?.jobId && a?.fence === b?.fence;
}

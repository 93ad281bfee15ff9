export const RETENTION_RULES = [
  'keep_last',
  'keep_daily',
  'keep_weekly',
  'keep_monthly',
  'keep_yearly',
] as const;

/** How many snapshots of a source each rule keeps. What any rule keeps stays. */
export type Retention = Record<(typeof RETENTION_RULES)[number], number>;

export const DEFAULT_RETENTION: Retention = {
  keep_last: 7,
  keep_daily: 14,
  keep_weekly: 8,
  keep_monthly: 12,
  keep_yearly: 0,
};

/** Such a policy is refused wherever one is taken in. */
export function keepsNothing(retention: Retention): boolean {
  return !RETENTION_RULES.some((rule) => retention[rule] > 0);
}

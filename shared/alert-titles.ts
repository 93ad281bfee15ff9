/** What people read for each kind of alert, in messages and in the console. */
export const KIND_TITLES = {
  tampering: 'Tampering',
  anomaly: 'Anomaly',
  damage: 'Damage',
  lock_behind: 'Lock behind',
  copy_failing: 'Database copy failing',
  quota: 'At quota',
  saturation: 'Near saturation',
  maintenance: 'Maintenance stopped',
  verification: 'Verification stopped',
  undeliverable: 'Undeliverable',
  failing: 'Failing',
  never_backed_up: 'Never backed up',
  stale: 'Stale',
} as const;

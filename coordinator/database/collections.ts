import type { Collection, Db } from 'mongodb';
import type { AuditEntry } from '../access/audit.js';
import type { Enrollment } from '../access/enrollment.js';
import type { Person } from '../access/people.js';
import type { Session } from '../access/sessions.js';
import type { GuessCount } from '../access/throttle.js';
import type { Token } from '../access/tokens.js';
import type { Alert } from '../alerts/alert.js';
import type { Channel } from '../alerts/channels.js';
import type { Watch } from '../alerts/watch.js';
import type { Sampling } from '../capacity/sampler.js';
import type { Sample } from '../capacity/samples.js';
import type { Allowance } from '../delivery/allowance.js';
import type { MailServer } from '../delivery/mail-server.js';
import type { Delivery } from '../delivery/outbox.js';
import type { Agent } from '../fleet/agents.js';
import type { Device } from '../fleet/devices.js';
import type { StoredPlatformSettings } from '../fleet/platform-settings.js';
import type { Profile } from '../fleet/profiles.js';
import type { Tenant } from '../fleet/tenants.js';
import type { Job } from '../jobs/job.js';
import type { AttemptLog } from '../jobs/logs.js';
import type { LedgerPage } from '../maintenance/ledger.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import type { CopyState } from '../recovery/pace.js';
import type { Mailing } from '../reports/mailings.js';
import type { SnapshotRecord } from '../repositories/snapshots.js';
import type { Debt } from '../verification/budget.js';

/** Things that a fleet has exactly one of. */
export interface Singletons {
  schema_version: number;
  master_key_fingerprint: string;
  /** Of all packs that were ever signed. Each consolidated sample notes where this stood. */
  signed_bytes: number;
  verification_debt: Debt;
  /** While it is there, nothing is condemned or deleted in any repository. */
  deletion_hold: { since: Date; reason: string };
  /** When someone last proved that they hold a copy of the master key. */
  master_key_saved_at: Date;
  /** The id of a recovery that has not finished. */
  recovering: string;
  /** The objects that the last walk of the bucket found hidden or overwritten, if any. */
  tampering: { objects: number; since: Date };
  /** The id in the marker of the storage that running coordinators use. They keep moving `until`. */
  storage_in_use: { id: string; until: Date };
  mail_server: MailServer;
  authority: { certificate: string; encrypted_key: string };
}

export interface Singleton {
  _id: keyof Singletons;
  value: Singletons[keyof Singletons];
}

export interface Collections {
  singletons: Collection<Singleton>;
  self_backup: Collection<CopyState>;
  tokens: Collection<Token>;
  people: Collection<Person>;
  sessions: Collection<Session>;
  guesses: Collection<GuessCount>;
  audit: Collection<AuditEntry>;
  tenants: Collection<Tenant>;
  settings: Collection<StoredPlatformSettings>;
  profiles: Collection<Profile>;
  devices: Collection<Device>;
  enrollments: Collection<Enrollment>;
  agents: Collection<Agent>;
  jobs: Collection<Job>;
  job_logs: Collection<AttemptLog>;
  snapshots: Collection<SnapshotRecord>;
  samples: Collection<Sample>;
  samplings: Collection<Sampling>;
  repositories: Collection<RepositoryRecord>;
  ledgers: Collection<LedgerPage>;
  watch: Collection<Watch>;
  alerts: Collection<Alert>;
  channels: Collection<Channel>;
  mailings: Collection<Mailing>;
  deliveries: Collection<Delivery>;
  allowances: Collection<Allowance>;
}

export function collectionsOf(database: Db): Collections {
  return {
    singletons: database.collection('singletons'),
    self_backup: database.collection('self_backup'),
    tokens: database.collection('tokens'),
    people: database.collection('people'),
    sessions: database.collection('sessions'),
    guesses: database.collection('guesses'),
    audit: database.collection('audit'),
    tenants: database.collection('tenants'),
    settings: database.collection('settings'),
    profiles: database.collection('profiles'),
    devices: database.collection('devices'),
    enrollments: database.collection('enrollments'),
    agents: database.collection('agents'),
    jobs: database.collection('jobs'),
    job_logs: database.collection('job_logs'),
    snapshots: database.collection('snapshots'),
    samples: database.collection('samples'),
    samplings: database.collection('samplings'),
    repositories: database.collection('repositories'),
    ledgers: database.collection('ledgers'),
    watch: database.collection('watch'),
    alerts: database.collection('alerts'),
    channels: database.collection('channels'),
    mailings: database.collection('mailings'),
    deliveries: database.collection('deliveries'),
    allowances: database.collection('allowances'),
  };
}

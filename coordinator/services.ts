import type { Authority, TlsIdentity } from './access/authority.js';
import type { SingleSignOn } from './access/sso.js';
import type { BrowsingThreads } from './browsing/threads.js';
import type { FreeSpaceGauge } from './capacity/free-space.js';
import type { RecentFigures } from './capacity/recent-figures.js';
import type { Sampler } from './capacity/sampler.js';
import type { Context } from './context.js';
import type { Pulse } from './database/pulse.js';
import type { Courier } from './delivery/courier.js';
import type { Heartbeats } from './fleet/heartbeats.js';
import type { Switchboard } from './gateway/switchboard.js';
import type { MasterKey } from './keys/master-key.js';
import type { Admission } from './jobs/admission.js';
import type { Rounds } from './maintenance/rounds.js';
import type { SelfBackup } from './recovery/self-backup.js';
import type { Commits } from './repositories/commits.js';
import type { ManagedRepositories } from './repositories/managed.js';
import type { FleetStorage } from './storage/open.js';
import type { Reserve } from './storage/reserve.js';

/** The running parts that the two front doors, the admin API and the gateway, call on. */
export interface Services extends Context {
  /** Each `host:port` that agents may dial. */
  agentAddresses: [string, ...string[]];
  /** Where people reach the console, without a final slash. */
  publicUrl: string;
  sso: SingleSignOn | undefined;
  masterKey: MasterKey;
  authority: Authority;
  tls: TlsIdentity;
  selfBackup: SelfBackup;
  fleetStorage: FleetStorage;
  repositories: ManagedRepositories;
  commits: Commits;
  rounds: Rounds;
  courier: Courier;
  browsing: BrowsingThreads;
  sampler: Sampler;
  recentFigures: RecentFigures;
  freeSpace: FreeSpaceGauge;
  reserve: Reserve;
  pulse: Pulse;
  heartbeats: Heartbeats;
  admission: Admission;
  switchboard: Switchboard;
}

import { hostname } from 'node:os';
import { HOUR, SECOND } from '../shared/clock.js';
import { messageOf } from '../shared/coded-error.js';
import { JobResult, type Job, type Lease } from '../shared/generated/bkp/v1/job.js';
import type { CoordinatorMessage, Hello, Welcome } from '../shared/generated/bkp/v1/link.js';
import type { Logger } from '../shared/log.js';
import { PROTOCOL_VERSION } from '../shared/protocol.js';
import { VERSION } from '../shared/version.js';
import { agentErrors } from './errors.js';
import { failureOf } from './jobs/failure.js';
import { sameLease } from './jobs/lease.js';
import type { Attempt } from './jobs/messages.js';
import { Supervisor } from './jobs/supervisor.js';
import { renewIfDue } from './link/certificate.js';
import { Link } from './link/link.js';
import { pluginReport, watchPlugins } from './plugins/report.js';
import { readPolicy } from './policy.js';
import { activityFile, type Activity } from './state/activity.js';
import { ifPossible } from './state/dispensable.js';
import { learnAddresses, readIdentity } from './state/identity.js';
import { Outbox } from './state/outbox.js';
import { WorkingCopies } from './state/working-copies.js';

const RENEWAL_CHECK_INTERVAL = HOUR;

/** Joins the link to the jobs: what comes down is started or stopped, and what they report goes up. */
export class Agent {
  private readonly link: Link;
  private readonly jobs: Supervisor;
  private readonly outbox: Outbox;
  private readonly workingCopies: WorkingCopies;
  private lastJob: Activity['last_job'];
  private linkError: string | null = null;
  private address: string | undefined;
  private reportedPolicy = '';
  private heartbeats?: NodeJS.Timeout;
  private renewalCheckedAt = 0;

  constructor(
    private readonly folder: string,
    jobsLock: number,
    private readonly log: Logger,
    private readonly signal: AbortSignal,
  ) {
    this.outbox = new Outbox(folder, log);
    this.workingCopies = new WorkingCopies(folder, log);
    this.lastJob = ifPossible(log, () => activityFile(folder).read()?.last_job) ?? null;
    this.link = new Link({
      identity: () => readIdentity(folder),
      hello: () => this.hello(),
      isBusy: () => this.leases().length > 0,
      onMessage: (message, address) => this.receive(message, address),
      onDown: (reason) => this.linkDown(reason),
    });
    this.jobs = new Supervisor(folder, jobsLock, {
      onProgress: (progress) => {
        this.link.send({ $case: 'progress', progress });
        this.recordActivity();
      },
      onLog: (attemptLog) => this.link.send({ $case: 'log', log: attemptLog }),
      onMeasured: (workingCopy) => this.workingCopies.record(workingCopy),
      onEnded: (attempt, result) => this.ended(attempt, result),
    });
  }

  /** Until the signal aborts, or the coordinator disowns this agent. */
  async run(): Promise<void> {
    this.recordActivity();
    this.jobs.resumePaused();
    const stopWatching = watchPlugins(this.folder, () => this.reportPlugins());
    try {
      await this.link.run(this.signal);
    } catch (error) {
      this.linkError = messageOf(error);
      throw error;
    } finally {
      stopWatching();
      clearInterval(this.heartbeats);
      await this.jobs.close();
      this.recordActivity();
    }
  }

  private hello(): Omit<Hello, 'reconnecting'> {
    this.reportedPolicy = '';
    return {
      protocolVersion: PROTOCOL_VERSION,
      version: VERSION,
      hostname: hostname(),
      platform: `${process.platform}-${process.arch}`,
      policyJson: this.unreportedPolicy(),
      leases: this.leases(),
    };
  }

  private receive(message: NonNullable<CoordinatorMessage['body']>, address: string): void {
    if (message.$case === 'welcome') this.welcomed(message.welcome, address);
    else if (message.$case === 'job') this.accept(message.job);
    else if (message.$case === 'cancel') this.jobs.cancel(message.cancel.lease);
    else this.outbox.acknowledge(message.resultAck.lease);
    this.recordActivity();
  }

  private welcomed({ deviceName, heartbeatSeconds, addresses }: Welcome, address: string): void {
    this.log.info({ device: deviceName, address }, 'Connected to the coordinator');
    ifPossible(this.log, () => learnAddresses(this.folder, addresses, address));
    this.address = address;
    this.linkError = null;
    clearInterval(this.heartbeats);
    this.heartbeats = setInterval(() => this.beat(), Math.max(1, heartbeatSeconds) * SECOND);
    this.beat();
    this.reportPlugins();
    for (const result of this.outbox.results) this.link.send({ $case: 'result', result });
    for (const { progress } of this.jobs.attempts) this.link.send({ $case: 'progress', progress });
  }

  private linkDown(reason: string): void {
    if (reason !== this.linkError) this.log.warn({ reason }, 'Not connected; trying again');
    this.linkError = reason;
    this.recordActivity();
  }

  private beat(): void {
    if (!this.link.connected) return;
    const heartbeat = { workingCopies: this.workingCopies.sizes, policyJson: this.unreportedPolicy() };
    this.link.send({ $case: 'heartbeat', heartbeat });

    // By the wall clock, since timers stand still while a laptop sleeps.
    if (Math.abs(Date.now() - this.renewalCheckedAt) < RENEWAL_CHECK_INTERVAL) return;
    this.renewalCheckedAt = Date.now();
    renewIfDue(this.folder, new Date(), this.signal).then(
      (renewed) => renewed && this.log.info('Renewed the certificate'),
      (error: unknown) => this.log.warn({ reason: messageOf(error) }, 'Could not renew the certificate'),
    );
  }

  private reportPlugins(): void {
    this.link.send({ $case: 'plugins', plugins: pluginReport(this.folder, this.log) });
  }

  private accept({ lease, work }: Job): void {
    if (!lease || this.leases().some((held) => sameLease(held, lease))) return;
    if (!work) {
      const failure = failureOf('', agentErrors.job_invalid('it is of a kind that needs a newer release'));
      return this.deliver(JobResult.create({ lease, failures: [failure] }));
    }
    this.log.info({ job_id: lease.jobId, kind: work.$case }, 'Job started');
    if (work.$case === 'backup') this.workingCopies.keepOnly(work.backup.sourceNames);
    this.jobs.start({ lease, work });
  }

  private ended({ lease, work }: Attempt, result: JobResult | undefined): void {
    const errors = result?.failures.map(({ message }) => message) ?? ['It was stopped.'];
    this.lastJob = { id: lease.jobId, kind: work.$case, ended_at: new Date().toISOString(), errors };
    this.beat();
    if (result) this.deliver(result);
    this.log[errors.length > 0 ? 'warn' : 'info']({ job_id: lease.jobId, errors }, 'Job ended');
    this.recordActivity();
  }

  private deliver(result: JobResult): void {
    this.outbox.add(result);
    this.link.send({ $case: 'result', result });
  }

  private leases(): Lease[] {
    return [...this.jobs.attempts, ...this.outbox.results].flatMap(({ lease }) => lease ?? []);
  }

  /** The policy as JSON, or nothing if the coordinator has it already. */
  private unreportedPolicy(): string {
    const policy = ifPossible(this.log, () => JSON.stringify(readPolicy(this.folder)));
    return policy === undefined || policy === this.reportedPolicy ? '' : (this.reportedPolicy = policy);
  }

  private recordActivity(): void {
    const activity: Activity = {
      version: 1,
      connected: this.link.connected,
      address: this.address,
      link_error: this.linkError,
      jobs: [...this.jobs.attempts].map(({ lease, work, progress }) => ({
        id: lease.jobId,
        kind: work.$case,
        source: progress.source,
        phase: progress.phase,
        files_done: progress.filesDone,
        bytes_done: progress.bytesDone,
      })),
      last_job: this.lastJob,
    };
    ifPossible(this.log, () => activityFile(this.folder).write(activity, { durable: false }));
  }
}

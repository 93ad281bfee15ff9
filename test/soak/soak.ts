// One soak, inside the namespaces that run.ts made. Every process that it started ends with it.
import { execFileSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { SECOND } from '../../shared/clock.js';
import { groupBy } from '../../shared/group-by.js';
import { tool } from '../harness/programs.js';
import { checkData } from './check-data.js';
import { awaitRecovery, checkRecords } from './check-fleet.js';
import type { Finding } from './findings.js';
import { Fleet } from './fleet.js';
import { Operator } from './operator.js';
import { planFaults, type PlanOptions } from './plan.js';
import { remove, type SafetyStep } from './safety-steps.js';
import { neighbours, signal } from './signals.js';
import { storm } from './storm.js';

export interface SoakOptions extends PlanOptions {
  without: SafetyStep[];
  /** In seconds. */
  patience: number;
}

export interface Report {
  faults: Record<string, number>;
  /** By kind, state and error. */
  jobs: Record<string, number>;
  /** Of the faults on devices, those that met a job at work. */
  inMidRun: number;
  attempts: number;
  occurrences: number;
  snapshots: number;
  seconds: { faults: number; recovery: number };
  findings: Finding[];
}

// Anywhere else, it would take the whole machine's processes for its own.
if (Object.keys(networkInterfaces()).length > 0) throw new Error('Start this with npm run soak.');
execFileSync(tool('ip'), ['link', 'set', 'lo', 'up']);

const options = JSON.parse(process.argv[2]) as SoakOptions;
const folder = tmpdir();
const fleet = new Fleet(folder);
const operator = new Operator(fleet);
const patience = options.patience * SECOND;
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => process.exit(1));
process.on('exit', () => {
  while (signal(neighbours(), 'SIGKILL'));
  fleet.saveLogs();
});

function log(line: string) {
  appendFileSync(join(folder, 'faults.log'), `${new Date().toISOString()} ${line}\n`);
  if (process.stderr.isTTY) console.error(line);
}

for (const step of options.without) remove(step, folder);
await fleet.start(options.seed, options.devices);
for (const device of fleet.devices) await fleet.call('POST', device.route('/run'));

const start = performance.now();
const calm = new AbortController();
void operator.work(options.seed, calm.signal);
const hits = await storm(fleet, planFaults(options), patience, log);
calm.abort();
const healed = performance.now();

log('The faults have ended.');
const findings = await awaitRecovery(fleet, operator, patience);
const recovered = performance.now();

log('Checking every snapshot.');
const jobs = await operator.allJobs();
writeFileSync(join(folder, 'jobs.json'), JSON.stringify(jobs, null, 1));
const successes = groupBy([...operator.successes.values()], ({ device_id }) => device_id);
const checked = await pLimit(2).map(fleet.devices, (device) =>
  checkData(fleet, device, successes.get(device.id) ?? []),
);
findings.push(...(await checkRecords(fleet, operator, jobs)), ...checked.flatMap((each) => each.findings));

const outcomes = [
  ...groupBy(jobs, ({ kind, state, error_code }) => `${kind} ${state} ${error_code ?? ''}`.trim()),
].sort();
const report: Report = {
  faults: Object.fromEntries([...hits].sort()),
  jobs: Object.fromEntries(outcomes.map(([outcome, alike]) => [outcome, alike.length])),
  inMidRun: fleet.devices.reduce((sum, { runsHit }) => sum + runsHit, 0),
  attempts: jobs.reduce((sum, { attempts }) => sum + attempts, 0),
  occurrences: jobs.filter(({ due_at }) => due_at !== null).length,
  snapshots: checked.reduce((sum, { snapshots }) => sum + snapshots, 0),
  seconds: {
    faults: Math.round((healed - start) / SECOND),
    recovery: Math.round((recovered - healed) / SECOND),
  },
  findings: [...fleet.findings, ...findings],
};
writeFileSync(join(folder, 'report.json'), JSON.stringify(report));
process.exit(0);

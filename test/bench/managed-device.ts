import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { TestCoordinator } from '../harness/coordinator.js';
import { childrenOf, descendantsOf, residentBytes, until } from '../harness/processes.js';
import { bkp } from './contenders.js';
import { prepareDisks, run, type Measurement, type Settings } from './measure.js';

const TICKS_PER_SECOND = 100;

/** A real agent, enrolled and online, that backs up one folder. */
export class ManagedDevice {
  private constructor(
    private readonly coordinator: TestCoordinator,
    private readonly tenant: string,
    private readonly id: string,
    private readonly source: string,
    /** With these, `bkp` on the device reads its own backups. */
    readonly settings: Settings,
  ) {}

  private agent?: ChildProcess;

  static async with<T>(
    coordinator: TestCoordinator,
    { source, home }: { source: string; home: string },
    use: (device: ManagedDevice) => Promise<T>,
  ) {
    const tenant = (await coordinator.api.post('/api/tenants', { name: randomUUID() })).id;
    const sources = [{ name: 'data', plugin: 'files', config: { paths: [source] } }];
    const { id } = await coordinator.api.post(`/api/devices?tenant=${tenant}`, {
      name: 'device',
      schedule: null,
      sources,
    });
    const { BKP_AGENT_DIR, BKP_CACHE_DIR } = bkp.settings(home);
    const device = new ManagedDevice(coordinator, tenant, id, source, { BKP_AGENT_DIR, BKP_CACHE_DIR });
    const { token } = await coordinator.api.post<{ token: string }>(device.route('/enrollment'));
    await run([...bkp.program, 'enroll', token], device.settings);

    const [program, ...args] = [...bkp.program, 'agent'];
    const agent = (device.agent = spawn(program, args, { env: device.settings, stdio: 'ignore' }));
    const exited = once(agent, 'exit');
    try {
      await until(async () => (await coordinator.api.get<{ online: boolean }>(device.route())).online);
      return await use(device);
    } finally {
      agent.kill();
      await exited;
    }
  }

  route(path = '', query: Record<string, string> = {}) {
    return `/api/devices/${this.id}${path}?${new URLSearchParams({ tenant: this.tenant, ...query })}`;
  }

  /** From the request to the job's success. CPU counts the agent, the coordinator and mongod; memory, the job's process. */
  async backUp(): Promise<Measurement> {
    const { api, pid } = this.coordinator;
    const agent = this.agent!.pid!;
    const cpuNow = () =>
      [agent, pid!, ...descendantsOf(pid!)].reduce((sum, each) => sum + cpuSecondsOf(each), 0);
    let [peakBytes, job] = [0, 0];
    const watch = setInterval(() => {
      job ||= childrenOf(agent)[0] ?? 0;
      peakBytes = Math.max(peakBytes, peakBytesOf(job));
    }, 50);

    await prepareDisks([this.source]);
    const [start, cpuBefore] = [performance.now(), cpuNow()];
    const ended = await api
      .post(this.route('/run'))
      .then(({ id }) => api.finishedJob(id))
      .finally(() => clearInterval(watch));
    const wallSeconds = (performance.now() - start) / 1000;
    if (ended.state !== 'succeeded') throw new Error(`The backup failed: ${ended.error}`);
    await until(() => childrenOf(agent).length === 0);
    return { wallSeconds, cpuSeconds: cpuNow() - cpuBefore, peakBytes, storedBytes: ended.bytes_stored! };
  }

  idleBytes() {
    return residentBytes(this.agent!.pid!);
  }

  /** With these, stock restic opens the device's repository. */
  async resticSettings(): Promise<Settings> {
    type Recovery = { repository: string; password: string };
    const { repository, password } = await this.coordinator.api.post<Recovery>(this.route('/recovery'));
    return { ...this.coordinator.settings, RESTIC_REPOSITORY: repository, RESTIC_PASSWORD: password };
  }
}

/** With that of its children that have ended. */
function cpuSecondsOf(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

/** Zero for a process that has ended. */
function peakBytesOf(pid: number) {
  try {
    return 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]);
  } catch {
    return 0;
  }
}

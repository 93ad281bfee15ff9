import { DAY, HOUR, MINUTE, SECOND } from '../../shared/clock.js';
import { isAlive, until } from '../harness/processes.js';
import type { Relay } from '../harness/relay.js';
import type { Device } from './device.js';
import type { Fleet } from './fleet.js';
import { signal } from './signals.js';

/** Undefined if there was nothing to hit. */
type Heal = (() => unknown) | undefined;

interface Fault {
  target: 'device' | 'coordinator' | 'database' | 'storage';
  /** How often it comes in a round. What the whole fleet depends on is hit least, or nothing would get done. */
  weight: number;
  strike(fleet: Fleet, victim: number, degree: number): Heal | Promise<Heal>;
}

const SKEWS = [-300 * DAY, -3 * DAY, -HOUR, 10 * MINUTE, 3 * DAY, 3650 * DAY];
/** From a source's pause to the end of its commit, on an idle machine. */
const USUAL_RUN = 700;
const LONGEST_DELAY = 400;
/** For the faults that are nothing without a run. */
const LONG_WAIT = 15 * SECOND;

/** Asks for a backup, and strikes in the middle of it if it comes soon. */
function inRun(weight: number, strike: (device: Device) => Heal | Promise<Heal>): Fault {
  return {
    target: 'device',
    weight,
    async strike({ devices }, victim, degree) {
      await devices[victim].catchRun(degree * USUAL_RUN);
      return strike(devices[victim]);
    },
  };
}

function freeze(pids: number[]): Heal {
  signal(pids, 'SIGSTOP');
  return () => signal(pids, 'SIGCONT');
}

function onLink(
  target: Fault['target'],
  weight: number,
  linkOf: (fleet: Fleet, victim: number) => Relay | Promise<Relay>,
) {
  const fault = (harm: (link: Relay, degree: number) => void): Fault => ({
    target,
    weight,
    async strike(fleet, victim, degree) {
      const link = await linkOf(fleet, victim);
      harm(link, degree);
      return () => link.open();
    },
  });
  return {
    cut: fault((link) => link.cut()),
    silence: fault((link) => link.silence()),
    delay: fault((link, degree) => (link.delay = degree * LONGEST_DELAY)),
  };
}

function restartCoordinator(by: NodeJS.Signals): Fault {
  return {
    target: 'coordinator',
    weight: 3,
    async strike({ coordinators }, victim) {
      await coordinators[victim].service.stop(by);
      return () => coordinators[victim].service.start();
    },
  };
}

const coordinatorLink = onLink('coordinator', 2, ({ coordinators }, victim) => coordinators[victim].link);
const databaseLink = onLink('database', 1, async (fleet) => (await fleet.primary()).link);
const storageLink = onLink('storage', 1, ({ storage }) => storage.link);

export const FAULTS = {
  'kill-agent': inRun(5, async ({ service }) => {
    await service.stop('SIGKILL');
    return () => service.start();
  }),
  'stop-agent': inRun(3, async ({ service }) => {
    await service.stop('SIGTERM');
    return () => service.start();
  }),
  'kill-job': inRun(5, (device) => (signal(device.jobs(), 'SIGKILL') ? () => undefined : undefined)),
  reboot: inRun(4, (device) => device.reboot()),
  'freeze-device': inRun(6, (device) => freeze(device.processes())),
  'fill-device-disk': inRun(5, ({ disk }) => disk.fill()),
  'reboot-while-paused': {
    target: 'device',
    weight: 2,
    strike: async ({ devices }, victim) =>
      (await devices[victim].catchRun(0, LONG_WAIT)) ? devices[victim].reboot() : undefined,
  },
  'hang-job': {
    target: 'device',
    weight: 1,
    async strike({ devices }, victim) {
      const jobs = (await devices[victim].catchRun(0, LONG_WAIT)) ? devices[victim].jobs() : [];
      // Nobody thaws it: ending it is the product's task.
      return signal(jobs, 'SIGSTOP') ? () => until(() => !jobs.some(isAlive)) : undefined;
    },
  },
  'skew-clock': {
    target: 'device',
    weight: 6,
    async strike({ devices }, victim, degree) {
      devices[victim].setClock(SKEWS[Math.floor(degree * SKEWS.length)]);
      await devices[victim].catchRun();
      return () => devices[victim].setClock(0);
    },
  },

  'kill-coordinator': restartCoordinator('SIGKILL'),
  'stop-coordinator': restartCoordinator('SIGTERM'),
  'freeze-coordinator': {
    target: 'coordinator',
    weight: 4,
    strike: ({ coordinators }, victim) => freeze([coordinators[victim].service.pid]),
  },
  'cut-coordinator-link': coordinatorLink.cut,
  'silence-coordinator-link': coordinatorLink.silence,
  'delay-coordinator-link': coordinatorLink.delay,

  'kill-primary': {
    target: 'database',
    weight: 1,
    async strike(fleet) {
      const { member } = await fleet.primary();
      await member.kill();
      return () => member.start();
    },
  },
  'freeze-primary': {
    target: 'database',
    weight: 1,
    strike: async (fleet) => freeze([(await fleet.primary()).member.pid!]),
  },
  'cut-primary-link': databaseLink.cut,
  'delay-primary-link': databaseLink.delay,

  'kill-storage': {
    target: 'storage',
    weight: 1,
    async strike({ storage: { minio } }) {
      await minio.kill();
      const isReady = () =>
        fetch(`${minio.env.AWS_ENDPOINT_URL}/minio/health/cluster`).then(
          ({ ok }) => ok,
          () => false,
        );
      return () =>
        until(() => {
          if (!isAlive(minio.pid())) minio.startAgain();
          return isReady();
        });
    },
  },
  'freeze-storage': { target: 'storage', weight: 1, strike: ({ storage }) => freeze([storage.minio.pid()]) },
  'fill-storage': { target: 'storage', weight: 1, strike: ({ storage }) => storage.disk.fill() },
  'cut-storage-link': storageLink.cut,
  'delay-storage-link': storageLink.delay,
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

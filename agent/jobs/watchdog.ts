// A thread of a job's process. It ends that process once the agent is dead, even if a plugin has hung its event loop.
import { setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import { SECOND } from '../../shared/clock.js';
import { STOP_GRACE } from './grace.js';

const agentPid = workerData as number;

while (process.ppid === agentPid) await sleep(SECOND);
await sleep(STOP_GRACE);
process.kill(-process.pid, 'SIGKILL');

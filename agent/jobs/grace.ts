import { SECOND } from '../../shared/clock.js';

/** How long a job's process gets to stop and resume what it paused. Then it is killed, and another resumes. */
export const STOP_GRACE = 20 * SECOND;

/** How far past a step's limit a process may get. A runner that is alive has given up on the step by then. */
export const OVERRUN_GRACE = 10 * SECOND;

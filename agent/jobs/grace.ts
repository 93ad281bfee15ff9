import { SECOND } from '../../shared/clock.js';

/** How long a job's process gets to stop and resume what it paused. Then it is killed, and another resumes. */
export const STOP_GRACE = 20 * SECOND;

import { serving } from '../threads/outcome.js';
import { readSheet } from './read.js';

export type ReadTask = Parameters<typeof readSheet>;

export default serving((task: ReadTask) => readSheet(...task));

export { z } from 'zod';
export { absolutePath } from '../../shared/absolute-path.js';

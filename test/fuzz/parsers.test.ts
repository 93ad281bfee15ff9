import { describe } from 'vitest';
import { fuzzer } from './fuzzer.js';
import { fuzzInputs } from './inputs.js';
import { fuzzRepositoryFormats } from './repository-formats.js';

describe('each parser gives a value or a coded error', () => {
  for (const fuzz of [fuzzRepositoryFormats, fuzzInputs]) fuzz(fuzzer(100, 1));
});

import { describe } from 'vitest';
import { fuzzer } from '../fuzz/fuzzer.js';
import { fuzzInputs } from '../fuzz/inputs.js';
import { fuzzRepositoryFormats } from '../fuzz/repository-formats.js';

describe('each parser gives a value or a coded error, over a long run', () => {
  for (const fuzz of [fuzzRepositoryFormats, fuzzInputs]) fuzz(fuzzer(3000, 2));
});

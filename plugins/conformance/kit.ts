import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../shared/coded-error.js';
import { removeScratch } from '../runner/scratch.js';
import { Bench } from './bench.js';
import { checksFor } from './checks.js';
import type { SetUp } from './fixture.js';

export interface CheckResult {
  /** The promise that was checked. */
  name: string;
  /** How it was broken. Null if it holds. */
  failure: string | null;
}

export interface KitOptions {
  /** Runs only the checks whose names match, after the round trip that they build on. */
  only?: RegExp;
  onResult?: (result: CheckResult) => void;
}

/**
 * Runs a plugin against a real service and a real repository: a round trip, a failure and a cancel at each
 * step, a crash while paused, and a double resume. No policy applies.
 *
 * `plugin` is the name of a built-in, or the URL of a plugin's module, since the crash needs a process of its
 * own to load it. That process runs the built code, so build first.
 */
export async function checkConformance<Data>(
  plugin: string | URL,
  setUp: SetUp<Data>,
  { only, onResult }: KitOptions = {},
): Promise<CheckResult[]> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'bkp-conformance-')));
  try {
    const fixture = await setUp(mkdtempSync(join(folder, 'service-')));
    try {
      const bench = await Bench.open(String(plugin), fixture, folder);
      const results: CheckResult[] = [];
      for (const { name, run, always } of checksFor(bench)) {
        if (only && !always && !only.test(name)) continue;
        const result = { name, failure: await run().then(() => null, messageOf) };
        if (result.failure !== null) await bench.recover();
        results.push(result);
        onResult?.(result);
      }
      return results;
    } finally {
      await fixture.tearDown?.();
    }
  } finally {
    await removeScratch(folder);
  }
}

/** The same for a test: `test('conforms', () => assertConformance('files', setUp))`. Throws with every broken promise. */
export async function assertConformance<Data>(plugin: string | URL, setUp: SetUp<Data>): Promise<void> {
  const broken = (await checkConformance(plugin, setUp)).filter(({ failure }) => failure !== null);
  if (broken.length > 0) throw new Error(broken.map(({ name, failure }) => `${name}: ${failure}`).join('\n'));
}

import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkConformance, type CheckResult, type SetUp } from '../../plugins/conformance/index.js';
import { importWithSdk } from '../../plugins/import.js';
import { messageOf } from '../../shared/coded-error.js';
import { EXIT_FAILURE, printJson, printLines } from '../cli/output.js';
import { packageErrors } from './errors.js';
import { expectForeignCode, readPackage } from './package.js';

export async function run(
  folder: string,
  flags: { fixture?: string; only?: string; json?: boolean },
): Promise<void> {
  const done = expectForeignCode();
  try {
    const { url } = readPackage(folder);
    const setUp = await importFixture(resolve(flags.fixture ?? join(folder, 'conformance.js')));
    const checks = await checkConformance(url, setUp, {
      only: flags.only === undefined ? undefined : new RegExp(flags.only),
      onResult: flags.json ? undefined : printResult,
    });
    const failed = checks.filter(({ failure }) => failure !== null).length;
    if (failed > 0) process.exitCode = EXIT_FAILURE;
    if (flags.json) printJson({ passed: failed === 0, checks });
    else
      printLines(
        '',
        failed === 0 ? `All ${checks.length} checks passed.` : `${failed} of ${checks.length} checks FAILED.`,
      );
  } finally {
    done();
  }
}

async function importFixture(file: string): Promise<SetUp> {
  try {
    const { default: setUp } = await importWithSdk(pathToFileURL(file));
    if (typeof setUp !== 'function') throw new Error('its default export is not a function');
    return setUp as SetUp;
  } catch (error) {
    throw packageErrors.fixture_invalid(file, messageOf(error));
  }
}

function printResult({ name, failure }: CheckResult): void {
  if (failure === null) printLines(`ok    ${name}`);
  else printLines(`FAIL  ${name}`, ...failure.split('\n').map((line) => `      ${line}`));
}

import { Console } from 'node:console';
import { readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { pluginErrors } from '../../plugins/errors.js';
import { messageOf } from '../../shared/coded-error.js';
import { isWithin } from '../../shared/policy.js';
import { describeIssues } from '../../shared/schema-issues.js';

const manifestSchema = z.object({
  name: z.string().default('plugin'),
  version: z.string().default('0.0.0'),
  main: z.string().default('index.js'),
  exports: z.unknown().optional(),
  dependencies: z.record(z.string(), z.string()).default({}),
});

export interface PluginPackage {
  name: string;
  release: string;
  /** The plugin's module, relative to the package. */
  entry: string;
  url: URL;
  /** What it needs at run time. bkp itself is never among them: the one that runs it stands in. */
  dependencies: Record<string, string>;
}

/** Reads the `package.json` in `folder`. */
export function readPackage(folder: string, shownAs: string = folder): PluginPackage {
  try {
    const parsed = manifestSchema.safeParse(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')));
    if (!parsed.success) throw new Error(describeIssues(parsed.error));
    const { name, version, main, exports, dependencies } = parsed.data;
    const path = resolve(folder, mainExport(exports) ?? main);
    if (!isWithin(folder, path)) throw new Error('its main module lies outside it');
    delete dependencies.bkp;
    return { name, release: version, entry: relative(folder, path), url: pathToFileURL(path), dependencies };
  } catch (error) {
    throw pluginErrors.plugin_invalid(shownAs, `its package.json cannot be used (${messageOf(error)})`);
  }
}

function mainExport(exports: unknown): string | undefined {
  if (typeof exports === 'string') return exports;
  if (typeof exports !== 'object' || exports === null) return undefined;
  const chosen = Object.entries(exports).find(([key]) => ['.', 'node', 'import', 'default'].includes(key));
  return mainExport(chosen?.[1]);
}

/** For a command that runs a plugin's code in its own process, where that may print, or leave a timer running. */
export function expectForeignCode(): () => void {
  globalThis.console = new Console(process.stderr);
  return () => void setTimeout(() => process.stdout.write('', () => process.exit()), 100).unref();
}

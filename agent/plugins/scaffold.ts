const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

/** The files of a new plugin, by name. `bkp` is the folder that this bkp is installed in. */
export function scaffold(name: string, bkp: string): Record<string, string> {
  return {
    'package.json': json({
      name: `bkp-plugin-${name}`,
      version: '0.1.0',
      type: 'module',
      exports: './index.js',
      scripts: { test: 'bkp plugin test', typecheck: 'tsc' },
      // For the types only. On a device, the bkp that runs the plugin supplies the SDK.
      devDependencies: { bkp: `file:${bkp}`, typescript: '^6.0.0' },
    }),
    'tsconfig.json': json({
      compilerOptions: {
        module: 'NodeNext',
        checkJs: true,
        noEmit: true,
        strict: true,
        skipLibCheck: true,
        types: [],
      },
    }),
    '.gitignore': 'node_modules\n*.tgz\n',
    'index.js': plugin(name),
    'conformance.js': FIXTURE,
    'README.md': readme(name),
  };
}

const plugin = (name: string): string => `import { createWriteStream, existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { definePlugin, field, fileStream, z } from 'bkp/plugin';

export default () =>
  definePlugin({
    name: '${name}',
    apiVersion: 1,
    config: z
      .strictObject({ file: field.readPath().describe('The file to back up') })
      .describe('One file, saved as a stream'),

    // The only step that a plugin must have. To save a program's output, use exec.stream([program, ...args]).
    archive: ({ config }) => ({ streams: [{ name: 'data', data: fileStream(config.file) }] }),

    // Called only for a live restore. Restoring to files needs no code.
    async restore({ config, snapshot, overwrite }) {
      if (!overwrite && existsSync(config.file)) throw new Error(\`\${config.file} exists. Restore with overwrite.\`);
      const part = \`\${config.file}.part\`;
      await pipeline(await snapshot.open('data'), createWriteStream(part, { mode: 0o600, flush: true }));
      await rename(part, config.file);
    },
  });
`;

const FIXTURE = `import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { defineFixture } from 'bkp/conformance';

// The real service that "bkp plugin test" backs up. Here it is one file; start yours in \`folder\`.
export default defineFixture((folder) => {
  const file = join(folder, 'notes.txt');
  return {
    config: { file },
    seed: () => writeFile(file, 'Something worth keeping.\\n'),
    read: () => readFile(file, 'utf8'),
    readRestored: (restored) => readFile(join(restored, 'data'), 'utf8'),
    wipe: () => rm(file, { force: true }),
    sabotage: () => rm(file),
  };
});
`;

const readme = (name: string): string => `# bkp-plugin-${name}

A source for bkp.

\`\`\`sh
bkp plugin test         # the conformance kit, against the service in conformance.js
bkp plugin install .    # on each device; or "npm pack", and install the tarball
\`\`\`

\`\`\`json
{ "name": "${name}", "plugin": "${name}", "config": { "file": "/srv/notes.txt" } }
\`\`\`

The guide is in \`node_modules/bkp/docs/plugins.md\`.
`;

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { pluginDescription, pluginName } from '../shared/source-config/description.js';
import { StateFile } from '../shared/state-file.js';

const recordSchema = z.object({
  version: z.literal(1),
  /** The package's folder, beside this record. Each installation has a new one, so replacing is atomic. */
  package: z.string().regex(/^\w[\w.-]*$/),
  /** The release before. It stays until the next upgrade, since a running job may still load files from it. */
  replaced: z.string().optional(),
  /** The plugin's module, relative to that. */
  entry: z.string(),
  description: pluginDescription,
});

export type InstallRecord = z.infer<typeof recordSchema>;

/** The plugins installed on a device. All that is known of one is in its record, so none of its code is loaded. */
export class InstalledPlugins {
  constructor(readonly folder: string) {}

  names(): string[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder).sort() : [];
    return files.filter((file) => file.endsWith('.json')).map((file) => file.slice(0, -'.json'.length));
  }

  read(name: string): InstallRecord | undefined {
    return pluginName.safeParse(name).success ? this.fileOf(name).read() : undefined;
  }

  /** All records, but for the damaged ones. */
  readable(onDamage?: (error: unknown) => void): InstallRecord[] {
    return this.names().flatMap((name) => {
      try {
        return this.read(name) ?? [];
      } catch (error) {
        onDamage?.(error);
        return [];
      }
    });
  }

  entryOf(name: string): URL | undefined {
    const record = this.read(name);
    return record && pathToFileURL(join(this.folder, record.package, record.entry));
  }

  fileOf(name: string): StateFile<InstallRecord> {
    return new StateFile(join(this.folder, `${name}.json`), recordSchema);
  }
}

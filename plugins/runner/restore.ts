import type { RunnerHost } from './host.js';
import { loadSource, type Source } from './source.js';
import { Steps } from './steps.js';

/** Lets the source's plugin finish a restore. The files are back already, so a missing plugin is only a warning. */
export async function finishRestore(source: Source, folder: string, host: RunnerHost): Promise<void> {
  const plugin = await host.findPlugin(source.plugin);
  if (!plugin) {
    host.onWarning(source.name, `Only the files were restored: this device has no plugin ${source.plugin}.`);
  } else if (plugin.restore) {
    const steps = new Steps(loadSource(source, plugin), host);
    await steps.run('restore', (context) => plugin.restore?.({ ...context, folder }));
  }
}

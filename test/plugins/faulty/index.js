// A plugin that is right, but for the one fault that its settings name. Its service is a folder with a `data` file,
// and is paused while `paused` exists there.
import console from 'node:console';
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import process from 'node:process';
import { setTimeout } from 'node:timers';
import { definePlugin, field, z } from 'bkp/plugin';

const never = () => new Promise(() => undefined);

export default () => {
  let pausedHere = false;

  async function* dump({ folder, fault }) {
    try {
      const data = readFileSync(`${folder}/data`);
      yield fault === 'drops data' ? data.subarray(1) : data;
    } catch (error) {
      if (fault !== 'swallows a failed dump') throw error;
      yield Uint8Array.of(0);
    }
  }

  return definePlugin({
    name: 'faulty',
    apiVersion: 1,
    config: z.strictObject({
      folder: field.readPath(),
      fault: z.string().default('none'),
      password: field.secret().default('default'),
      archive_seconds: z.number().optional(),
    }),
    timeouts: (config) => ({ archive: config.archive_seconds ?? Infinity }),

    pause({ config: { folder, fault }, journal }) {
      if (existsSync(`${folder}/paused`) && fault !== 'takes over a pause') return;
      if (fault !== 'journals late') journal('paused');
      if (fault !== 'does not pause') writeFileSync(`${folder}/paused`, '');
      if (fault === 'journals late') journal('paused');
      pausedHere = true;
    },

    async archive({ config, signal, privateFile, log }) {
      const { fault, folder, password } = config;
      if (fault === 'ignores a cancel' && signal.aborted) await never();
      privateFile('password', password);
      log.info(`Using ${password}`);
      if (fault === 'throws') throw new Error(`refused ${password}`);
      if (fault === 'exits') process.exit(7);
      if (fault === 'throws from a timer') {
        console.log(config);
        setTimeout(() => {
          throw new Error(`stray ${password}`);
        });
        await never();
      }
      if (fault === 'waits') await new Promise((resolve) => signal.addEventListener('abort', resolve));
      if (fault === 'spins') for (;;);
      if (fault === 'resumes only after success') appendFileSync(`${folder}/archived`, '');
      return { streams: [{ name: 'data', data: dump(config) }] };
    },

    resume({ config: { folder, fault }, notes }) {
      if (notes.length === 0 || (fault === 'remembers in memory' && !pausedHere)) return;
      if (fault === 'resumes only after success' && !existsSync(`${folder}/archived`)) return;
      rmSync(`${folder}/archived`, { force: true });
      rmSync(`${folder}/paused`, { force: fault !== 'cannot resume twice' });
    },

    async restore({ config: { folder, fault }, snapshot, overwrite }) {
      if (!overwrite && fault !== 'always overwrites') throw new Error('it holds data');
      try {
        for await (const piece of await snapshot.open('data')) appendFileSync(`${folder}/data`, piece);
      } catch (error) {
        if (fault !== 'swallows a failed restore') throw error;
      }
    },
  });
};

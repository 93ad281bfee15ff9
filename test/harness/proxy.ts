import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { freePorts } from './coordinator.js';
import { until } from './processes.js';
import { tool } from './programs.js';
import { scratchFolder } from './scratch.js';

export const PROXY_PASSWORD = 'hunter2hunter2';

/** A real tinyproxy on loopback, which asks for a password. It goes when the running test ends. */
export async function startProxy(...settings: string[]) {
  const folder = scratchFolder();
  const [config, logFile] = [join(folder, 'config'), join(folder, 'log')];
  const port = await freePorts(1);
  const basics = [
    `Port ${port}`,
    'Listen 127.0.0.1',
    `BasicAuth ann ${PROXY_PASSWORD}`,
    `LogFile "${logFile}"`,
  ];
  writeFileSync(config, [...basics, 'Timeout 600', 'LogLevel Info', ...settings, ''].join('\n'));
  writeFileSync(logFile, '');
  const child = spawn(tool('tinyproxy'), ['-d', '-c', config], { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const stop = async () => void (child.kill('SIGKILL'), await exited);
  onTestFinished(stop);
  const log = () => readFileSync(logFile, 'utf8');
  await until(() => log().includes('Accepting connections'));

  return {
    address: `127.0.0.1:${port}`,
    stop,
    /** The first lines of the requests that it has had. */
    requests: () => [...log().matchAll(/Request \(file descriptor \d+\): (.*)/g)].map(([, line]) => line!),
    /** The tests' servers are on loopback, which goes through a proxy only when that is asked for. */
    variables(credentials = `ann:${PROXY_PASSWORD}@`) {
      const url = `http://${credentials}127.0.0.1:${port}`;
      return { https_proxy: url, http_proxy: url, no_proxy: '<-loopback>' };
    },
  };
}

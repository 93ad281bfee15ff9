import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { Backups, type BackupsConfig, type RunProgress } from '../../plugins/builtin/data-folder/library.js';
import { runProgram, until } from './processes.js';
import { BKP } from './programs.js';
import { scratchFolder } from './scratch.js';

export const WORKER_TOKEN = 'worker-secret';
export const ADMIN_TOKEN = 'admin-secret';

export const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** Serves on loopback until the test ends, and gives the URL. */
export async function serveOnLoopback(listener: RequestListener, port = 0) {
  const server = createServer(listener).listen(port, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A program that runs until the test ends. `ready` finds its port in what it prints. */
export async function startServer(args: string[], env: NodeJS.ProcessEnv, ready: RegExp) {
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const stop = async (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), (await exited)[0]);
  onTestFinished(async () => void (await stop()));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (piece) => (output += piece));
  await until(() => ready.test(output) || child.exitCode !== null);
  expect(output).toMatch(ready);
  return { url: `http://127.0.0.1:${ready.exec(output)![1]}`, stop, output: () => output };
}

/** A worker whose state and faults a test sets. */
export class ScriptedWorker {
  paused = false;
  active: object | null = null;
  /** The actions that it was sent, obeyed or not. */
  readonly actions: string[] = [];
  polls = 0;
  /** By action, or `state`: a status to refuse with, or `hang up`. */
  faults: Record<string, number | 'hang up' | undefined> = {};
  onAction: (action: string) => unknown = () => undefined;

  readonly listener: RequestListener = async (request, response) => {
    if (request.headers.authorization !== `Bearer ${WORKER_TOKEN}`) return response.writeHead(401).end();
    const route = `${request.method} ${request.url}`;
    if (route !== 'GET /api/state' && route !== 'POST /api/control') return response.writeHead(404).end();
    const action = request.method === 'GET' ? 'state' : ((await json(request)) as { action: string }).action;
    if (action === 'state') this.polls++;
    else this.actions.push(action);
    const fault = this.faults[action];
    if (fault) return fault === 'hang up' ? response.destroy() : response.writeHead(fault).end();
    if (action !== 'state') this.paused = action === 'pause';
    await this.onAction(action);
    response.end(JSON.stringify({ paused: this.paused, active: this.active }));
  };
}

/** A data folder and a target in a scratch folder, with each way to back the one up into the other. */
export class Site {
  readonly folder = scratchFolder();
  readonly data = join(this.folder, 'data');
  readonly target = join(this.folder, 'backup');
  readonly worker = new ScriptedWorker();
  readonly config: BackupsConfig;
  readonly logged: string[] = [];
  /** What `backups()` takes the time to be. Each `run` moves it on a second. */
  now = new Date('2027-03-01T12:00:00Z');

  constructor(files: Record<string, string | Buffer> = { 'note.txt': 'hello' }, config: BackupsConfig = {}) {
    mkdirSync(this.data);
    mkdirSync(this.target);
    this.write(files);
    this.config = { data: this.data, target: this.target, prefix: 'circus', ...config };
  }

  static async withWorker(files?: Record<string, string | Buffer>, config?: BackupsConfig) {
    const site = new Site(files, config);
    const url = await serveOnLoopback(site.worker.listener);
    site.config.queue = { url, token_file: site.tokenFile('scraper', WORKER_TOKEN), poll_seconds: 0.02 };
    return site;
  }

  tokenFile(name: string, token: string) {
    writeFileSync(join(this.folder, name), `${token}\n`);
    return join(this.folder, name);
  }

  write(files: Record<string, string | Buffer>, folder = this.data) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
  }

  /** As an application would import it. */
  backups(onProgress?: (progress: RunProgress) => void) {
    const note = (message: string) => void this.logged.push(message);
    const log = { info: note, warn: note, error: note };
    const backups = new Backups(this.config, { clock: { now: () => this.now }, log, onProgress });
    onTestFinished(() => backups.stop());
    return backups;
  }

  run() {
    this.now = new Date(this.now.getTime() + 1000);
    return this.backups().run();
  }

  /** A run that must succeed, and where GNU tar unpacked its archive. */
  async backUp() {
    const result = await this.run();
    expect(result.error).toBeNull();
    const archive = join(this.target, result.file!);
    return { ...result, archive, unpacked: this.untar(archive) };
  }

  untar(archive: string) {
    const folder = mkdtempSync(join(this.folder, 'unpacked-'));
    expect(
      execFileSync('sh', ['-c', 'tar --warning=no-timestamp -xzpf "$0" -C "$1" 2>&1', archive, folder], {
        encoding: 'utf8',
      }),
    ).toBe('');
    return folder;
  }

  configFile() {
    const path = join(this.folder, 'config.json');
    writeFileSync(path, JSON.stringify(this.config));
    return path;
  }

  /** The built command, with this site's configuration. */
  bkp(args: string[], { launcher = [], env = {} }: { launcher?: string[]; env?: NodeJS.ProcessEnv } = {}) {
    const [program, ...rest] = [
      ...launcher,
      process.execPath,
      BKP,
      'data-folder',
      ...args,
      '--config',
      this.configFile(),
    ];
    return runProgram(program, rest, { env: { PATH: process.env.PATH, ...env } });
  }

  serve(env: NodeJS.ProcessEnv = {}) {
    const settings = { BKP_HTTP_PORT: '0', BKP_ADMIN_TOKEN: ADMIN_TOKEN, ...env };
    return startServer(
      [BKP, 'data-folder', 'serve', '--config', this.configFile()],
      settings,
      /127\.0\.0\.1:(\d+)\/admin/,
    );
  }

  stored() {
    return readdirSync(this.target).sort();
  }

  state() {
    return readJson(this.data, 'backup.json');
  }
}

/** Asks for the status, or sends a command. */
export async function callAdmin(url: string, command?: object, token = ADMIN_TOKEN) {
  const response = await fetch(`${url}/api/admin/backup`, {
    method: command ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify(command),
  });
  return { status: response.status, body: await response.json() };
}

/** Waits until no run is under way, and gives the status. */
export function settled(url: string) {
  return until(async () => {
    const { body } = await callAdmin(url);
    return body.running === null && body;
  });
}

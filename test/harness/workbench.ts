import { createCipheriv, createHash } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { backup, type BackupOptions } from '../../shared/backup/backup.js';
import { Memos } from '../../shared/repository/memos.js';
import { initRepository, type Repository } from '../../shared/repository/repository.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { restore, type RestoreOptions } from '../../shared/restore/restore.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { describeTree } from './compare.js';
import { runProgram } from './processes.js';
import { BKP, tool } from './programs.js';
import { scratchFolder } from './scratch.js';

export const PASSWORD = 'correct horse';
export const IS_ROOT = process.getuid?.() === 0;

/** A launcher under which file modes bind root as they bind anyone. */
export const UNPRIVILEGED = IS_ROOT ? ['setpriv', '--bounding-set=-all', '--inh-caps=-all'] : [];

/** Incompressible bytes, the same for the same seed. */
export function noise(length: number, seed: string | number = 0) {
  const key = createHash('sha256').update(String(seed)).digest();
  return createCipheriv('aes-256-ctr', key, Buffer.alloc(16)).update(Buffer.alloc(length));
}

/** A source folder and a repository in a scratch folder, with bkp and stock restic to work on them. */
export class Workbench {
  readonly folder = scratchFolder();
  readonly source = join(this.folder, 'source');
  readonly repo = join(this.folder, 'repo');
  readonly env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    BKP_REPO: this.repo,
    BKP_PASSWORD: PASSWORD,
    BKP_AGENT_DIR: join(this.folder, 'agent'),
    BKP_CACHE_DIR: join(this.folder, 'cache'),
    RESTIC_REPOSITORY: this.repo,
    RESTIC_PASSWORD: PASSWORD,
    // restic writes its times in the local zone.
    TZ: 'Asia/Kathmandu',
  };
  repository!: Repository;
  private targets = 0;

  constructor(files: Record<string, string | Buffer> = {}) {
    mkdirSync(this.source);
    this.write(files);
  }

  /** With a repository that bkp made. */
  static async with(files: Record<string, string | Buffer> = {}) {
    const bench = new Workbench(files);
    const repository = await initRepository(new FolderStorage(bench.repo), PASSWORD);
    // The same memos as its commands have.
    const memos = new Memos(join(bench.env.BKP_CACHE_DIR!, repository.id), repository.cipher);
    bench.repository = { ...repository, memos };
    return bench;
  }

  path(relative: string) {
    return join(this.source, relative);
  }

  write(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  newTarget() {
    return join(this.folder, `target-${++this.targets}`);
  }

  /** The paths of the repository's files of one kind. */
  stored(kind: string) {
    const entries = readdirSync(this.repo, { recursive: true, withFileTypes: true });
    const paths = entries
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
    return paths.filter((path) => path.startsWith(join(this.repo, kind)) && /[0-9a-f]{64}$/.test(path));
  }

  /** The built command. */
  bkp(args: string[], { launcher = [], input }: { launcher?: string[]; input?: string } = {}) {
    const [program, ...rest] = [...launcher, process.execPath, BKP, ...args];
    return runProgram(program, rest, { env: this.env, input });
  }

  /** What a command that must succeed prints with `--json`. */
  async json(...args: string[]) {
    const { code, stdout, stderr } = await this.bkp([...args, '--json']);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }

  /** Stock restic, which must succeed. */
  async restic(...args: string[]) {
    const { code, stdout, stderr } = await runProgram(tool('restic'), ['--no-cache', ...args], {
      env: this.env,
    });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  /** In this process, which spares each step the password's cost. */
  backup(options: Partial<BackupOptions> = {}, repository = this.repository) {
    return backup(repository, { paths: [this.source], ...options });
  }

  async restore(options: Partial<RestoreOptions> & { snapshot?: string } = {}, repository = this.repository) {
    const { target = this.newTarget(), snapshot = 'latest' } = options;
    const result = await restore(repository, await findSnapshot(repository, snapshot), {
      ...options,
      target,
    });
    return { ...result, target, restored: join(target, this.source) };
  }

  async restoredByRestic(snapshot = 'latest') {
    const target = this.newTarget();
    await this.restic('restore', snapshot, '--target', target);
    return describeTree(join(target, this.source));
  }

  async expectRestoresSource() {
    const { restored, errors, warnings } = await this.restore();
    expect([...errors, ...warnings]).toEqual([]);
    expect(describeTree(restored)).toEqual(describeTree(this.source));
  }
}

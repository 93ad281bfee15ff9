import { readFileSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import { bytesIn, type Call } from './trace.js';

/** A file, folder or symlink, whatever its names. */
export interface Inode {
  type: 'file' | 'folder' | 'symlink';
  target?: string;
}

export type Naming = [folder: Inode, name: string, inode: Inode | undefined];

export type Step =
  | { kind: 'name'; namings: Naming[] }
  /** Without bytes, it sets the length to `offset`. */
  | { kind: 'data'; inode: Inode; offset: number; bytes?: Buffer }
  /** Of one inode, else of all. It has just ended, and covers the steps before the one at which it began. */
  | { kind: 'sync'; inode?: Inode; path: string; covers: number }
  /** Written to a pipe or socket, and so beyond recall. */
  | { kind: 'say'; text: string };

/** The names that hold after some steps. */
export class Names {
  private readonly folders = new Map<Inode, Map<string, Inode>>();

  in(folder: Inode) {
    if (!this.folders.has(folder)) this.folders.set(folder, new Map());
    return this.folders.get(folder)!;
  }

  apply(step: Step) {
    for (const [folder, name, inode] of step.kind === 'name' ? step.namings : []) {
      if (inode) this.in(folder).set(name, inode);
      else this.in(folder).delete(name);
    }
  }
}

/** Appends to `steps` what the calls did to the folder at `root`, which is the inode `top`. */
export function addSteps(steps: Step[], root: string, top: Inode, calls: Call[]) {
  const names = new Names();
  steps.forEach((step) => names.apply(step));
  const opened = new Map<string, string>();
  const positions = new Map<Inode, number>();
  const syncs = new Map<Call, Step>();

  const isOurs = (path: string) => path === root || path.startsWith(`${root}/`);
  const find = (path: string): Inode | undefined =>
    path === root ? top : isOurs(path) ? names.in(find(dirname(path))!).get(basename(path)) : undefined;
  const add = (step: Step) => void (steps.push(step), names.apply(step));
  const name = (...changes: [string, Inode | undefined][]) => {
    const ours = changes.filter(([path]) => isOurs(dirname(path)));
    const namings = ours.map(([path, inode]): Naming => [find(dirname(path))!, basename(path), inode]);
    if (namings.length > 0) add({ kind: 'name', namings });
  };
  const pathOf = (arg: string) => String(bytesIn(arg));

  function pathsIn(args: string[]) {
    return args.flatMap((arg, position) => {
      if (!arg.startsWith('"')) return [];
      const from = args[position - 1]?.includes('<') ? pathOf(args[position - 1]) : '.';
      const path = pathOf(arg).replace(/^\/proc\/self\/fd\/(\d+)/, (all, fd) => opened.get(fd) ?? all);
      return [resolve(from, path)];
    });
  }

  function write(to: string, content: () => Buffer, length: string, offset?: string) {
    const inode = find(pathOf(to));
    if (inode) {
      const at = offset === undefined ? (positions.get(inode) ?? 0) : Number(offset);
      if (offset === undefined) positions.set(inode, at + Number(length));
      add({ kind: 'data', inode, offset: at, bytes: content().subarray(0, Number(length)) });
    } else if (/^(pipe|socket):/.test(pathOf(to))) {
      add({ kind: 'say', text: content().toString('latin1') });
    }
  }

  function enter(call: Call) {
    const { args, result } = call;
    const kind = call.name.replace(/at2?$/, '');
    if (kind === 'open') {
      const path = pathOf(result);
      opened.set(String(parseInt(result)), path);
      if (args.join().includes('O_CREAT') && !find(path)) name([path, { type: 'file' }]);
      else if (args.join().includes('O_TRUNC') && find(path)) {
        positions.delete(find(path)!);
        add({ kind: 'data', inode: find(path)!, offset: 0 });
      }
    } else if (kind.includes('sync')) {
      const [path, isWhole] = [pathOf(args[0]), kind === 'syncfs'];
      const inode = isWhole ? undefined : find(path);
      const what = isWhole ? 'everything' : relative(root, path) || '.';
      if (isWhole ? isOurs(path) : inode)
        syncs.set(call, { kind: 'sync', inode, path: what, covers: steps.length });
    } else if (/dir|link|rename/.test(kind)) {
      const [first, second] = pathsIn(args);
      if (kind === 'mkdir') name([first, { type: 'folder' }]);
      else if (kind === 'symlink') name([second, { type: 'symlink', target: pathOf(args[0]) }]);
      else if (kind === 'link') name([second, find(first)]);
      else if (kind === 'rename') name([first, undefined], [second, find(first)]);
      else name([first, undefined]);
    }
  }

  function leave(call: Call) {
    const { name, args, result } = call;
    const copyOf = (arg: string) => () => readFileSync(pathOf(arg));
    if (syncs.has(call)) add(syncs.get(call)!);
    else if (name.startsWith('write')) write(args[0], () => bytesIn(args[1]), result);
    else if (name.startsWith('pwrite')) write(args[0], () => bytesIn(args[1]), result, args[3]);
    else if (name === 'copy_file_range') write(args[2], copyOf(args[0]), result);
    else if (name === 'sendfile') write(args[0], copyOf(args[1]), result);
    else if (name === 'ftruncate' && find(pathOf(args[0])))
      add({ kind: 'data', inode: find(pathOf(args[0]))!, offset: Number(args[1]) });
  }

  // Names count from a call's start, since another thread can see them before the trace shows its end.
  const moments = calls.flatMap((call) => [
    { line: call.start, act: () => enter(call) },
    { line: call.end, act: () => leave(call) },
  ]);
  for (const { act } of moments.sort((a, b) => a.line - b.line)) act();
}

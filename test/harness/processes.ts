import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for a truthy answer. The test's own time limit ends a wait that is stuck. */
export async function until<T>(ask: () => T | Promise<T>) {
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(50);
  }
}

/** Runs a program to its end without blocking the servers that live in the test's process. */
export async function runProgram(
  program: string,
  args: string[],
  options: SpawnOptions & { input?: string },
) {
  const child = spawn(program, args, { ...options, stdio: 'pipe' });
  child.stdin.on('error', () => undefined).end(options.input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code: child.exitCode, stdout, stderr };
}

function statOf(pid: number) {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    return { state, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

export function isAlive(pid: number) {
  return (statOf(pid)?.state ?? 'Z') !== 'Z';
}

export function allProcesses() {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

export function childrenOf(pid: number) {
  return allProcesses().filter((other) => statOf(other)?.parent === pid);
}

export function descendantsOf(pid: number): number[] {
  return childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)]);
}

export function residentBytes(pid: number) {
  return 1024 * Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]);
}

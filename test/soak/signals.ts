/** Signals those of the processes that are still there, and says whether there were any. */
export function signal(pids: number[], name: NodeJS.Signals) {
  const reached = pids.filter((pid) => {
    try {
      return process.kill(pid, name);
    } catch {
      return false;
    }
  });
  return reached.length > 0;
}

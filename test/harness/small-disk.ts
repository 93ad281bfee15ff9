/** Runs the command that follows with a 64 MiB disk at `folder`, which only that command can see. */
export function withSmallDisk(folder: string) {
  const script = 'mkdir -p "$0" && mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"';
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, folder];
}

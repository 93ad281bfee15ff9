interface Source {
  plugin: string;
  config: Record<string, unknown>;
}

/** What the `files` sources back up. A terminal acts on a pasted control character even in quotes, so none has one. */
export function filePathsOf(sources: Source[]): string[] {
  const paths = sources.flatMap(({ plugin, config }) =>
    plugin === 'files' ? (config.paths as string[]) : [],
  );
  return [...new Set(paths)].filter((path) => !/\p{Cc}/u.test(path));
}

/** For a POSIX shell, whose own `echo` keeps the token out of the process list. */
export function enrolCommand(
  token: string,
  { force, restorePaths }: { force: boolean; restorePaths: string[] },
): string {
  const allowances = restorePaths.map((path) => ` --allow-restore '${path.replaceAll("'", "'\\''")}'`);
  return `echo ${token} | bkp enroll${force ? ' --force' : ''}${allowances.join('')} && bkp agent`;
}

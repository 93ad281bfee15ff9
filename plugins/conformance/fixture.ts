type Eventually<T> = T | Promise<T>;

/**
 * A real service for the kit to back up. `Data` is whatever describes its content, such as rows or a map
 * of files. The kit compares two of them with `util.isDeepStrictEqual`.
 */
export interface Fixture<Data = unknown> {
  /** The source's settings, as an operator would write them. */
  config: unknown;
  /** Puts data in the service. It is called once, before the first backup. */
  seed(): Eventually<void>;
  /** What the service holds now. */
  read(): Eventually<Data>;
  /** What a restore to files holds. A stream is at `folder/NAME`, and the path `/a/b` at `folder/a/b`. */
  readRestored(folder: string): Eventually<Data>;
  /** Empties the service, so that a live restore has something to prove. Required if the plugin has `restore`. */
  wipe?(): Eventually<void>;
  /** Required if the plugin pauses anything with these settings. */
  isPaused?(): Eventually<boolean>;
  /** Pauses or resumes the service as a person would. With it, the kit checks that such a pause is left alone. */
  setPaused?(paused: boolean): Eventually<void>;
  /** Breaks the service so that no backup of it can be right. It is called last, and a backup must then fail. */
  sabotage?(): Eventually<void>;
  tearDown?(): Eventually<void>;
}

/** Starts the service. `folder` is empty, and is removed after `tearDown`. */
export type SetUp<Data = unknown> = (folder: string) => Eventually<Fixture<Data>>;

/** Types the default export of a plugin's `conformance.js`. */
export function defineFixture<Data>(setUp: SetUp<Data>): SetUp<Data> {
  return setUp;
}

export type CookieName = 'session' | 'known' | 'sso';

/** The other end of a request, as far as signing in needs it. */
export interface Browser {
  address: string;
  userAgent: string;
  cookie(name: CookieName): string | undefined;
  /** A lifetime, in milliseconds, of 0 removes it. */
  setCookie(name: CookieName, value: string, lifetime: number): void;
}

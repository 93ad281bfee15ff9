import { LRUCache } from 'lru-cache';
import * as oidc from 'openid-client';
import { z } from 'zod';
import { HOUR } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { fromNow, type Context } from '../context.js';
import { errors } from '../errors.js';
import type { MasterKey } from '../keys/master-key.js';
import { SSO_ATTEMPT_LIFETIME } from '../margins.js';
import type { SsoSettings } from '../settings.js';
import type { Browser } from './browser.js';
import type { Vouched } from './identities.js';

const ATTEMPT = 'single sign-on attempt';
const PATIENCE_SECONDS = 10;
/** Microsoft Entra ID sends the second in place of the first. */
const VERIFYING_CLAIMS = ['email_verified', 'xms_edov'];

/** What ties the provider's answer to the browser that asked. It travels in a cookie, so any coordinator can finish. */
const attemptSchema = z.object({
  verifier: z.string(),
  state: z.string(),
  nonce: z.string(),
  until: z.number(),
});

type Attempt = z.infer<typeof attemptSchema>;

/** The OpenID Connect code flow. The provider is first asked when someone signs in, so it cannot stop a start. */
export class SingleSignOn {
  private readonly discovered = new LRUCache<'provider', oidc.Configuration>({
    max: 1,
    ttl: HOUR,
    fetchMethod: () => this.discover(),
  });
  /** A page of the console, which passes the answer on. So no request that signs in comes from another site. */
  private readonly redirectUri: string;

  constructor(
    private readonly context: Context,
    private readonly masterKey: MasterKey,
    private readonly settings: SsoSettings,
    publicUrl: string,
  ) {
    this.redirectUri = `${publicUrl}/sign-in/sso`;
  }

  get name(): string {
    return this.settings.name;
  }

  /** Gives the provider's address, for the browser to go to. */
  async start(browser: Browser): Promise<string> {
    const attempt: Attempt = {
      verifier: oidc.randomPKCECodeVerifier(),
      state: oidc.randomState(),
      nonce: oidc.randomNonce(),
      until: fromNow(this.context.clock, SSO_ATTEMPT_LIFETIME).getTime(),
    };
    const url = oidc.buildAuthorizationUrl(await this.provider(), {
      redirect_uri: this.redirectUri,
      scope: 'openid email',
      code_challenge: await oidc.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: 'S256',
      state: attempt.state,
      nonce: attempt.nonce,
    });
    const sealed = this.masterKey.encrypt(ATTEMPT, Buffer.from(JSON.stringify(attempt)));
    browser.setCookie('sso', sealed, SSO_ATTEMPT_LIFETIME);
    return url.href;
  }

  /** `answer` is the query with which the provider sent the browser back. */
  async finish(browser: Browser, answer: string): Promise<Vouched> {
    const attempt = this.takeAttempt(browser);
    const provider = await this.provider();
    try {
      const url = Object.assign(new URL(this.redirectUri), { search: answer });
      const tokens = await oidc.authorizationCodeGrant(provider, url, {
        pkceCodeVerifier: attempt.verifier,
        expectedState: attempt.state,
        expectedNonce: attempt.nonce,
      });
      // An expected nonce makes the ID token required.
      const claims = tokens.claims()!;
      const hasAll =
        VERIFYING_CLAIMS.some((name) => name in claims) || !provider.serverMetadata().userinfo_endpoint;
      const about = hasAll ? claims : await oidc.fetchUserInfo(provider, tokens.access_token, claims.sub);
      const isVerified = VERIFYING_CLAIMS.some((name) => about[name] === true);
      return {
        identity: { issuer: claims.iss, subject: claims.sub },
        verifiedEmail: isVerified && typeof about.email === 'string' ? about.email : null,
      };
    } catch (error) {
      const cause = describe(error);
      this.context.log.warn({ cause }, 'A single sign-on failed');
      throw errors.sso_refused(cause);
    }
  }

  private takeAttempt(browser: Browser): Attempt {
    const sealed = browser.cookie('sso') ?? '';
    browser.setCookie('sso', '', 0);
    let attempt: Attempt;
    try {
      attempt = attemptSchema.parse(JSON.parse(this.masterKey.decrypt(ATTEMPT, sealed).toString()));
    } catch {
      throw errors.sso_refused('it was not started in this browser, at this address');
    }
    if (attempt.until <= this.context.clock.now().getTime()) throw errors.sso_refused('it took too long');
    return attempt;
  }

  private provider(): Promise<oidc.Configuration> {
    return this.discovered.forceFetch('provider');
  }

  private async discover(): Promise<oidc.Configuration> {
    const { issuer, clientId, clientSecret } = this.settings;
    const url = new URL(issuer);
    // The settings allow plain HTTP on loopback only.
    const execute = [
      oidc.enableNonRepudiationChecks,
      ...(url.protocol === 'http:' ? [oidc.allowInsecureRequests] : []),
    ];
    try {
      return await oidc.discovery(url, clientId, undefined, authentication(clientSecret), {
        execute,
        timeout: PATIENCE_SECONDS,
      });
    } catch (error) {
      throw errors.sso_unreachable(describe(error));
    }
  }
}

/** In the body where the provider takes that, since providers disagree on how the header is encoded. */
function authentication(secret: string | undefined): oidc.ClientAuth {
  if (secret === undefined) return oidc.None();
  return (server, ...request) => {
    const takesBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (takesBody ? oidc.ClientSecretPost : oidc.ClientSecretBasic)(secret)(server, ...request);
  };
}

/** Words only: these errors also carry the provider's whole answer, which may hold tokens. */
function describe(error: unknown): string {
  if (error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError) {
    return `the provider answered ${JSON.stringify(error.error.slice(0, 100))}`;
  }
  return messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
}

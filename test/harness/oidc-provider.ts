import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const CLIENT_ID = 'bkp';
const LOGIN_PAGE = `<!doctype html><link rel="icon" href="data:,">
  <form method="post"><input name="account" aria-label="Account"><button>Allow</button></form>`;

/** A real OpenID Connect provider. It is at `localhost`, which to a browser is another site than 127.0.0.1. */
export class LocalProvider {
  /** Claims by subject. Naming any other at the login page declines the sign-in. */
  readonly accounts = new Map<string, object>();
  /** Parameters to replace in the browser's request, so that the answer belongs to another attempt. */
  replaced: Record<string, string> = {};
  private readonly secret = `${randomBytes(24).toString('hex')}+/ :%`;
  private readonly server = createServer();

  get issuer() {
    return `http://localhost:${(this.server.address() as AddressInfo).port}`;
  }

  /** Gives a coordinator's settings. */
  async listen() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return {
      BKP_OIDC_ISSUER: this.issuer,
      BKP_OIDC_CLIENT_ID: CLIENT_ID,
      BKP_OIDC_CLIENT_SECRET: this.secret,
      BKP_OIDC_NAME: 'Example ID',
    };
  }

  /** Registers the console at this address, and starts to answer. */
  serve(consoleUrl: string) {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const provider = new Provider(this.issuer, {
      clients: [
        { client_id: CLIENT_ID, client_secret: this.secret, redirect_uris: [`${consoleUrl}/sign-in/sso`] },
      ],
      jwks: { keys: [privateKey.export({ format: 'jwk' })] },
      cookies: { keys: [this.secret] },
      claims: { email: ['email', 'email_verified', 'xms_edov'] },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_context, sub) => ({
        accountId: sub,
        claims: () => ({ sub, ...this.accounts.get(sub) }),
      }),
      // Its own pages load fonts from the internet.
      features: { devInteractions: { enabled: false } },
      renderError: (context, failure) => void (context.body = JSON.stringify(failure)),
    });
    const answer = provider.callback();
    this.server.on('request', (request, response) => {
      const url = new URL(request.url!, this.issuer);
      if (url.pathname.startsWith('/interaction/')) return void this.logIn(provider, request, response);
      if (url.pathname === '/auth') {
        for (const [name, value] of Object.entries(this.replaced)) url.searchParams.set(name, value);
        request.url = url.pathname + url.search;
      }
      void answer(request, response);
    });
  }

  private async logIn(provider: Provider, request: IncomingMessage, response: ServerResponse) {
    if (request.method === 'GET') return void response.setHeader('content-type', 'text/html').end(LOGIN_PAGE);
    const accountId = new URLSearchParams(await text(request)).get('account')!;
    const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
    grant.addOIDCScope('openid email');
    const outcome = this.accounts.has(accountId)
      ? { login: { accountId }, consent: { grantId: await grant.save() } }
      : { error: 'access_denied' };
    await provider.interactionFinished(request, response, outcome);
  }

  close() {
    this.server.close().closeAllConnections();
  }
}

import { parseCookie, stringifySetCookie } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { SECOND } from '../../shared/clock.js';
import type { Browser, CookieName } from '../access/browser.js';

const MAX_USER_AGENT = 300;

export function browserOf(request: FastifyRequest, reply: FastifyReply, publicUrl: string): Browser {
  // Without TLS only loopback can sign in, and there not every browser keeps a Secure cookie.
  const secure = publicUrl.startsWith('https:');
  // The prefix keeps a sibling domain from planting a cookie of its own.
  const fullName = (name: CookieName): string => `${secure ? '__Host-' : ''}bkp_${name}`;
  return {
    address: request.ip,
    userAgent: (request.headers['user-agent'] ?? '').slice(0, MAX_USER_AGENT),
    cookie: (name) => parseCookie(request.headers.cookie ?? '')[fullName(name)],
    setCookie(name, value, lifetime) {
      const rules = {
        path: '/',
        httpOnly: true,
        sameSite: 'strict',
        secure,
        maxAge: lifetime / SECOND,
      } as const;
      void reply.header('set-cookie', stringifySetCookie(fullName(name), value, rules));
    },
  };
}

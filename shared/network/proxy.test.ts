import { expect, test } from 'vitest';
import { proxyFor } from './proxy.js';

const HTTPS_PROXY = 'http://proxy.test:3128';

test('each scheme has its own variable, in either case, and the lower one wins', () => {
  const through = (scheme: 'http' | 'https', env: Record<string, string>) =>
    proxyFor(scheme, 'a.test', 443, env)?.name;
  expect(through('https', { HTTPS_PROXY, https_proxy: '' })).toBe('proxy.test:3128 (HTTPS_PROXY)');
  expect(through('https', { HTTPS_PROXY, https_proxy: 'other.test:8/' })).toBe('other.test:8 (https_proxy)');
  expect(through('http', { HTTP_PROXY: ' HTTP://[::1] ' })).toBe('[::1]:80 (HTTP_PROXY)');
  expect(through('http', { HTTPS_PROXY })).toBeUndefined();
});

test.each([
  ['', ['localhost', '127.0.0.2', '::1', '[::1]'], ['a.test', '192.0.2.1']],
  ['<-loopback>', [], ['localhost', '127.0.0.1']],
  ['*', ['a.test'], []],
  ['A.test, .b.test *.c.test,', ['a.test', 'x.a.test.', 'x.b.test', 'X.c.test'], ['xa.test', 'test']],
  ['a.test:443,b.test:80', ['a.test'], ['b.test']],
  [
    '192.0.2.0/24,198.51.100.1,2.1,203.0.113.0/',
    ['192.0.2.9', '198.51.100.1'],
    ['198.51.100.2', '203.0.113.1'],
  ],
  ['2001:db8::/48,[2001:db8:1::1]:443', ['2001:db8::7', '2001:db8:1::1'], ['2001:db8:1::2']],
])('with NO_PROXY=%j, %j are reached directly, and not %j', (NO_PROXY, direct, proxied) => {
  const isDirect = (host: string) => !proxyFor('https', host, 443, { HTTPS_PROXY, NO_PROXY });
  expect([...direct, ...proxied].filter(isDirect)).toEqual(direct);
});

test.each(['ann:12#/@%', 'ann:12%23%2F%40%25'])('the credentials %j are sent, and never named', (given) => {
  expect(proxyFor('https', 'a.test', 443, { HTTPS_PROXY: `http://${given}@proxy.test:3128` })).toMatchObject({
    name: 'proxy.test:3128 (HTTPS_PROXY)',
    headers: { 'proxy-authorization': `Basic ${btoa('ann:12#/@%')}` },
  });
});

test.each(['socks5://ann:secret@proxy.test', 'http://ann:secret', 'ann:secret@'])(
  '%j is refused',
  (value) => {
    const use = () => proxyFor('https', 'a.test', 443, { HTTPS_PROXY: value });
    expect(use).toThrow('HTTPS_PROXY must have the form');
    expect(use).not.toThrow('secret');
  },
);

import { declare, declareWaiting } from '../native.js';

// Node's OpenSSL, called directly. `node:crypto` has no Poly1305, and its ciphers allocate a context
// and a result at each call, which doubled both the time and the memory of backing up large files.

type Pointer = bigint;

const newCipherContext = declare<Pointer>('void *EVP_CIPHER_CTX_new()');
const fetchCipher = declare<Pointer>('void *EVP_CIPHER_fetch(void *, const char *, void *)');
const cipherInit = declare('int EVP_EncryptInit_ex(void *, void *, void *, void *, void *)');
const cipherUpdate = declare('int EVP_EncryptUpdate(void *, void *, void *, void *, int)');
const newMacContext = declare<Pointer>('void *EVP_MAC_CTX_new(void *)');
const fetchMac = declare<Pointer>('void *EVP_MAC_fetch(void *, const char *, void *)');
const macInit = declare('int EVP_MAC_init(void *, void *, size_t, void *)');
const macUpdate = declare('int EVP_MAC_update(void *, void *, size_t)');
const macFinal = declare('int EVP_MAC_final(void *, void *, void *, size_t)');
const digestOnThreadPool = declareWaiting('intptr_t SHA256(void *, size_t, void *)');

const BLOCK_BYTES = 16;
const MAX_CALL_BYTES = 2 ** 31 - 1;
const lengthOut = new BigUint64Array(1);

function ensure<T>(result: T, what: string): T {
  if (!result) throw new Error(`OpenSSL could not run ${what}`);
  return result;
}

/** AES in counter mode. `output` gets `input` combined with the key stream that starts at `counter`. */
type CounterMode = (key: Uint8Array, counter: Uint8Array, input: Uint8Array, output: Uint8Array) => void;

function counterMode(keyBytes: number): CounterMode {
  const name = `AES-${keyBytes * 8}-CTR`;
  const context = ensure(newCipherContext(), name);
  ensure(cipherInit(context, ensure(fetchCipher(null, name, null), name), null, null, null), name);
  return (key, counter, input, output) => {
    // C checks no bounds, so these are all that stands between a wrong length and other memory.
    ensure(key.length === keyBytes && counter.length === BLOCK_BYTES, name);
    ensure(output.length === input.length && input.length <= MAX_CALL_BYTES, name);
    ensure(cipherInit(context, null, null, key, counter), name);
    if (input.length > 0) ensure(cipherUpdate(context, output, lengthOut, input, input.length), name);
  };
}

export const aes128Ctr: CounterMode = counterMode(16);
export const aes256Ctr: CounterMode = counterMode(32);

const macContext = ensure(newMacContext(ensure(fetchMac(null, 'POLY1305', null), 'Poly1305')), 'Poly1305');

export function poly1305(key: Uint8Array, message: Uint8Array, mac: Uint8Array): void {
  ensure(macInit(macContext, key, key.length, null), 'Poly1305');
  ensure(macUpdate(macContext, message, message.length), 'Poly1305');
  ensure(macFinal(macContext, mac, lengthOut, mac.length), 'Poly1305');
}

/** Off the calling thread, and unlike `crypto.subtle` without a copy. The bytes must stay as they are meanwhile. */
export async function sha256Aside(bytes: Uint8Array): Promise<Buffer> {
  const digest = Buffer.allocUnsafeSlow(32);
  ensure(await digestOnThreadPool(bytes, bytes.length, digest), 'SHA-256');
  return digest;
}

import { declare, koffi } from '../../native.js';

/** `passwd` and `group` records both start with the name. An id with no account has the name "". */
function nameLookup(call: 'getpwuid_r' | 'getgrgid_r'): (id: number) => string {
  const lookUp = declare(`int ${call}(uint32_t, void *, void *, size_t, void *)`);
  const known = new Map<number, string>();
  return (id) => {
    let name = known.get(id);
    if (name === undefined) {
      const record = Buffer.alloc(128);
      const strings = Buffer.allocUnsafeSlow(64 * 1024);
      const found = new BigUint64Array(1);
      lookUp(id, record, strings, strings.length, found);
      name = found[0] === 0n ? '' : (koffi.decode(record, 'const char *') as string);
      known.set(id, name);
    }
    return name;
  };
}

export const userName: (uid: number) => string = nameLookup('getpwuid_r');
export const groupName: (gid: number) => string = nameLookup('getgrgid_r');

import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  closeSync,
  ftruncateSync,
  lchownSync,
  linkSync,
  mkdirSync,
  openSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { tool } from './programs.js';
import { IS_ROOT, noise } from './workbench.js';

const MIB = 1 << 20;

/** An access list that lets user 1234 read, and the capability to bind low ports, as the kernel stores them. */
const ACL = '0x0200000001000600ffffffff02000400d204000004000400ffffffff10000400ffffffff20000000ffffffff';
const CAPABILITY = '0x0100000200040000000000000000000000000000';

/** Fills `root` with every kind of entry and metadata that the format holds. Only root can make some of them. */
export function makeAwkwardTree(root: string) {
  const at = (name: string | Buffer) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name)]);
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd: root });
  const setAttribute = (path: string, name: string, value: string) =>
    run(tool('setfattr'), '-h', '-n', name, '-v', value, path);

  const names = [
    ' space ',
    'new\nline',
    'tab\tand\x01control\x7f',
    'quote"and\\backslash',
    '\\x41 looks escaped',
    '<html>&amp;',
    '},{"name":"seam","type":"file',
    '"inode":12345678901234567890',
    'caf\u00e9',
    'cafe\u0301',
    '\ufeffmark\u2028\u00a0\u{e0001}',
    '\ufffd',
    '日本語😀',
    '\uff5e sorts after an emoji in UTF-16',
    '-rf',
    '...',
    '__proto__',
    'n'.repeat(255),
    // Each of these decodes to the same text as the U+FFFD above.
    Buffer.of(0xff),
    Buffer.of(0xfe),
    Buffer.of(0xed, 0xa0, 0x80),
  ];
  names.forEach((name, position) => writeFileSync(at(name), `content ${position}`));
  mkdirSync(at(Buffer.from('dir\xe9', 'latin1')));
  writeFileSync(at(Buffer.from('dir\xe9/file\xe9', 'latin1')), 'in a folder named in Latin-1');

  writeFileSync(at('empty'), '');
  writeFileSync(at('zeros'), Buffer.alloc(3 * MIB));
  writeFileSync(at('several chunks'), noise(5 * MIB + 1, 1));
  writeFileSync(
    at('large'),
    Buffer.concat([noise(9 * MIB, 2), Buffer.alloc(9 * MIB, 'text '), noise(MIB, 3)]),
  );
  const sparse = openSync(at('sparse'), 'w');
  writeSync(sparse, noise(5000, 4), 0, 5000, 20 * MIB + 7);
  ftruncateSync(sparse, 64 * MIB);
  closeSync(sparse);

  mkdirSync(at('empty folder'));
  mkdirSync(at('nested/a/b/c'), { recursive: true });
  for (const name of ['setuid', 'setgid', 'read-only', 'attributes', 'acl', 'linked', 'nested/a/file'])
    writeFileSync(at(name), name);
  linkSync(at('linked'), at('linked too'));
  linkSync(at('linked'), at('nested/a/b/linked'));
  linkSync(at('large'), at('nested/large'));
  symlinkSync('nested/a', at('link to folder'));
  symlinkSync('/nowhere/at/all', at('dangling'));
  symlinkSync('loop', at('loop'));
  symlinkSync(Buffer.from('to\xff"\n', 'latin1'), at('raw target'));
  run('mkfifo', 'pipe');

  setAttribute('attributes', 'user.text', 'value');
  setAttribute('attributes', 'user.binary', '0x00ff00');
  setAttribute('attributes', 'user.empty', '""');
  setAttribute('attributes', 'user.é', 'accented');
  setAttribute('read-only', 'user.kept', 'on a read-only file');
  setAttribute('nested', 'user.folder', 'yes');
  setAttribute('acl', 'system.posix_acl_access', ACL);
  setAttribute('nested/a', 'system.posix_acl_default', ACL);

  if (IS_ROOT) {
    run('mknod', 'character device', 'c', '1', '3');
    run('mknod', 'block device', 'b', '259', '70000');
    writeFileSync(at('no permissions'), 'still saved', { mode: 0 });
    writeFileSync(at('capable'), 'program');
    for (const name of ['setuid', 'capable', 'dangling', 'nested/a/b'])
      lchownSync(at(name), 1234, 4_000_000_000);
    setAttribute('capable', 'security.capability', CAPABILITY);
    setAttribute('dangling', 'trusted.link', 'on a symlink');
  }
  chmodSync(at('setuid'), 0o4755);
  chmodSync(at('setgid'), 0o2750);
  chmodSync(at('read-only'), 0o400);
  chmodSync(at('empty folder'), 0o1777);
  chmodSync(at('nested/a'), 0o555);

  run('touch', '-d', '1969-07-20 20:17:40.123456789 UTC', 'empty');
  run('touch', '-d', '1970-01-01 00:00:00 UTC', 'zeros');
  run('touch', '-d', '2200-01-01 00:00:00.000000001 UTC', 'nested/a/b/c');
  run('touch', '-h', '-d', '2001-02-03 04:05:06.7 UTC', 'dangling');
}

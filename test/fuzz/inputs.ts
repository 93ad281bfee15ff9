import { mkdirSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Header } from 'tar/header';
import { expect, test } from 'vitest';
import { readPackage } from '../../agent/plugins/package.js';
import { unpack as unpackPlugin } from '../../agent/plugins/unpack.js';
import { countingFields } from '../../coordinator/gateway/decoding.js';
import { endingFrom, logFrom } from '../../coordinator/gateway/reports.js';
import { describeSchedule } from '../../coordinator/scheduling/description.js';
import { normalizeSchedule } from '../../coordinator/scheduling/expression.js';
import { nextOccurrence } from '../../coordinator/scheduling/occurrences.js';
import { checkerOf, pluginsFrom } from '../../coordinator/sources/catalog.js';
import { decodeGrant, encodeGrant } from '../../coordinator/storage/grant.js';
import { valuesOfCells } from '../../coordinator/transfer/cells.js';
import { readSheet } from '../../coordinator/transfer/read.js';
import { manifestName } from '../../plugins/builtin/data-folder/names.js';
import { unpack } from '../../plugins/builtin/data-folder/restore/unpack.js';
import { decodeEnrollmentToken, encodeEnrollmentToken } from '../../shared/enrollment-token.js';
import { fromText } from '../../shared/filesystem/byte-path.js';
import { Patterns } from '../../shared/filesystem/patterns.js';
import { JobResult } from '../../shared/generated/bkp/v1/job.js';
import { markedSettings } from '../../shared/source-config/marked.js';
import { mutatedBytes, mutatedJson, mutatedText } from '../harness/mutations.js';
import { scratchFolder } from '../harness/scratch.js';
import type { Fuzzer } from './fuzzer.js';

const WITH_FILES = 0.2;

/** Each header has a right checksum, whatever else is wrong with it. */
function tarOf(entries: { path: string; type?: 'File' | 'ExtendedHeader' | 'SymbolicLink'; data: string }[]) {
  const blocks = entries.flatMap(({ path, type = 'File', data }) => {
    const isLink = type === 'SymbolicLink';
    const content = Buffer.from(isLink ? '' : data);
    const block = Buffer.alloc(512);
    const fields = { path, type, mode: 0o600, size: content.length, mtime: new Date(0) };
    new Header({ ...fields, ...(isLink && { linkpath: data }) }).encode(block);
    return [block, content, Buffer.alloc(-content.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

/** Unpacks two folders deep, and requires that nothing lands outside. */
function unpacking(run: (archive: string, into: string) => Promise<unknown>) {
  const scratch = scratchFolder();
  return async (tar: Buffer) => {
    const around = mkdtempSync(join(scratch, 'x'));
    mkdirSync(join(around, 'outer/inner'), { recursive: true });
    writeFileSync(join(scratch, 'archive'), gzipSync(tar));
    await run(join(scratch, 'archive'), join(around, 'outer/inner')).finally(() =>
      expect([readdirSync(around), readdirSync(join(around, 'outer'))]).toEqual([['outer'], ['inner']]),
    );
  };
}

export function fuzzInputs({ survives, holds }: Fuzzer) {
  test('patterns', async () => {
    const patterns = mutatedText(
      fc.constantFrom('/a/**/[b-d]?.t*t', '!*.log', '[^\\]]/**', `${'*a'.repeat(30)}b`),
    );
    await survives(fc.array(patterns, { minLength: 1, maxLength: 3 }), (texts) => {
      const wanted = new Patterns(texts);
      for (const path of ['/a/x/cc.txt', `/a/${'a'.repeat(200)}`])
        if (wanted.matches(fromText(path))) expect(wanted.mayMatchBelow(fromText('/a'))).toBe(true);
    });
  });

  test('an enrolment token', async () => {
    const bytes = fc.uint8Array({ minLength: 32, maxLength: 32 }).map((raw) => Buffer.from(raw));
    const address = fc.stringMatching(/^[\w.:[\]-]{1,40}$/);
    const alternatives = fc.option(fc.array(address, { minLength: 1, maxLength: 3 }), { nil: undefined });
    const tokens = fc.record({ address, alternatives, caFingerprint: bytes, secret: bytes });
    await holds(tokens, (token) =>
      expect(decodeEnrollmentToken(encodeEnrollmentToken(token))).toEqual(token),
    );
    const damaged = tokens.chain((token) => {
      const whole = fc.constant(encodeEnrollmentToken(token));
      return fc.tuple(fc.constant(token), fc.oneof(mutatedText(whole), whole));
    });
    await survives(damaged, ([token, text]) => expect(decodeEnrollmentToken(text)).toEqual(token));
  });

  test('a grant', async () => {
    const key = Buffer.alloc(32, 1);
    const grants = fc.record({ method: fc.constant('GET' as const), key: fc.string(), expires: fc.nat() });
    await holds(grants, (grant) => expect(decodeGrant(key, encodeGrant(key, grant))).toEqual(grant));
    const altered = grants.chain((grant) =>
      fc.tuple(fc.constant(grant), mutatedText(fc.constant(encodeGrant(key, grant)))),
    );
    await holds(altered, ([grant, target]) =>
      expect([undefined, grant]).toContainEqual(decodeGrant(key, target)),
    );
  });

  test('an agent’s result', async () => {
    const lines = [{ time: 2 ** 52, level: 'warn', source: 's', message: 'm' }];
    const result = JobResult.create({
      failures: [{ code: 'c' }],
      warnings: ['w'],
      bytesRestored: 9,
      log: { lines },
    });
    const whole = JobResult.encode(result).finish();
    expect(JobResult.decode(countingFields(Buffer.from(whole)))).toEqual(result);
    await holds(mutatedBytes(fc.constant(whole)), (bytes) => {
      let decoded: JobResult;
      try {
        decoded = JobResult.decode(countingFields(bytes));
      } catch {
        // The gateway refuses whatever a decoder throws on.
        return;
      }
      expect(endingFrom(decoded).how).toBe('reported');
      for (const { time } of decoded.log ? logFrom(decoded.log).lines : [])
        expect(time.toISOString()).toHaveLength(24);
    });
  });

  test('a cron expression', async () => {
    const typed = mutatedText(
      fc.constantFrom('*/5 1-3,7 * jan-mar mon', '0 0 29 2 *', '1 2 3-30/4 * 0,7', '@daily'),
    );
    await survives(typed, (text) => {
      const schedule = normalizeSchedule(text);
      if (schedule === null) return;
      expect(normalizeSchedule(schedule)).toBe(schedule);
      expect(nextOccurrence(schedule, new Date(0)).getTime()).toBeGreaterThan(0);
      expect(describeSchedule(schedule)).not.toBe('');
    });
  });

  test('a file of devices', async () => {
    const csv = 'Devices\nname;schedule;staleness_hours;retention\n"a ""b""";0 2 * * *;1,5;{}\r\nc;none;;\n';
    const files = fc.oneof(
      mutatedText(fc.constant(csv)).map((text) => Buffer.from(text)),
      mutatedBytes(fc.constant(Buffer.from(csv))),
    );
    await survives(
      fc.tuple(files, fc.constantFrom('utf-8', 'windows-1252', 'utf-16le')),
      ([bytes, encoding]) => {
        const { rows, delimiter } = readSheet(bytes, 'csv', encoding);
        for (const { values } of rows) expect(valuesOfCells(values, delimiter!).name).toBeTypeOf('string');
      },
    );
    await survives(
      mutatedJson(
        fc.constant([
          { name: 'a', paths: ['/b'] },
          { Name: 'c', other: 1 },
        ]),
      ),
      (json) => {
        const { rows } = readSheet(Buffer.from(json), 'json', 'utf-8');
        expect(rows.map(({ row }) => row)).toEqual(rows.map((_, position) => position + 1));
      },
    );
  });

  test('a data folder’s tarball and its manifest', async () => {
    const counts = {
      entries: 2,
      bytes: 1,
      left_out: [],
      left_out_count: 0,
      root: { mode: 0o700, uid: 0, gid: 0 },
    };
    const manifest = { format: 1, time: '2027-01-01T00:00:00Z', trigger: 'manual', version: '1', ...counts };
    const tarWith = ({ pax = '12 path=a/b\n', json = JSON.stringify(manifest) }) =>
      tarOf([
        { path: 'l', type: 'SymbolicLink', data: '..' },
        { path: 'pax', type: 'ExtendedHeader', data: pax },
        { path: 'b', data: 'x' },
        { path: manifestName('app'), data: json },
      ]);
    const records = fc.constantFrom(
      '12 path=a/b\n',
      '12 path=l/b\n',
      '13 path=../b\n',
      '10 size=1\n',
      '9 uid=-1\n',
    );
    const tars = fc.oneof(
      mutatedJson(fc.constant(manifest)).map((json) => tarWith({ json })),
      fc.oneof(records, mutatedText(records)).map((pax) => tarWith({ pax })),
      mutatedBytes(fc.constant(tarWith({}))),
    );
    const { signal } = new AbortController();
    await survives(
      tars,
      unpacking((archive, into) => unpack(archive, into, { prefix: 'app', signal })),
      WITH_FILES,
    );
  });

  test('a plugin’s package', async () => {
    const manifest = {
      name: 'p',
      version: '1',
      main: 'a.js',
      exports: { '.': { node: './a.js' } },
      dependencies: { b: '1' },
    };
    const tarWith = ({ path = 'package/a.js', json = JSON.stringify(manifest) }) =>
      tarOf([
        { path: 'package/l', type: 'SymbolicLink', data: '..' },
        { path, data: '' },
        { path: 'package/package.json', data: json },
      ]);
    const paths = fc.constantFrom('package/l/a.js', 'package/../../a.js', 'package/../a.js');
    const tars = fc.oneof(
      mutatedJson(fc.constant(manifest)).map((json) => tarWith({ json })),
      fc.oneof(paths, mutatedText(paths)).map((path) => tarWith({ path })),
      mutatedBytes(fc.constant(tarWith({}))),
    );
    const install = async (archive: string, into: string) => {
      await unpackPlugin(archive, into);
      expect(readPackage(into).entry).not.toMatch(/^\.\.(\/|$)/);
    };
    await survives(tars, unpacking(install), WITH_FILES);
  });

  test('a reported schema', async () => {
    const secret = { type: 'string', 'x-bkp-role': 'secret', default: 'x', minLength: 1 };
    const properties = { a: secret, b: { anyOf: [{ type: 'array', items: secret }, { enum: [1, 'z'] }] } };
    const schema = { type: 'object', required: ['a'], properties, additionalProperties: false };
    await survives(
      mutatedJson(fc.constant({ name: 'p', release: '1', live_restore: false, schema })),
      (json) => {
        for (const { schema_json, ...facts } of pluginsFrom([json])) {
          const kept = JSON.parse(schema_json);
          expect(pluginsFrom([JSON.stringify({ ...facts, schema: kept })])).toEqual([
            { ...facts, schema_json },
          ]);
          const config = { a: 'y', b: ['z'] };
          expect(markedSettings(kept, config).length).toBeLessThanOrEqual(2);
          expect(checkerOf({ ...facts, builtin: false, schema: kept }).safeParse(config).success).toBeTypeOf(
            'boolean',
          );
        }
      },
    );
  });
}

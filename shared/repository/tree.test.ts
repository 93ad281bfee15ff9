import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromBytes, isEntryName, type BytePath } from '../filesystem/byte-path.js';
import { formatTimestamp } from '../filesystem/timestamp.js';
import type { TreeNode } from './node.js';
import { encodeNode } from './node-json.js';
import { joinTree, nodeFinder, nodesIn, slicesCovering, sliceTree } from './tree.js';

const TIME = '2027-01-02T03:04:05.000000006Z';

function file(name: string, more: Partial<TreeNode> = {}): TreeNode {
  const stat = { mode: 0o644, uid: 0, gid: 0, size: 0, links: 2, inode: 1n, deviceId: 0n, device: 0n };
  const times = { mtime: TIME, ctime: TIME, atime: TIME };
  return {
    name: name as BytePath,
    type: 'file',
    ...stat,
    ...times,
    user: '',
    group: '',
    attributes: [],
    content: [],
    ...more,
  };
}

function treeOf(nodes: TreeNode[]) {
  return sliceTree(joinTree(nodes.map((node) => Buffer.from(encodeNode(node)))));
}

test('any name, time and 64-bit number comes back exactly', () => {
  const name = fc
    .oneof(
      fc.uint8Array(),
      fc.string({ unit: 'binary' }),
      fc.string({ unit: fc.constantFrom(...'\\"xu0n\n') }),
    )
    .map((value) => fromBytes(Buffer.from(value)))
    .filter(isEntryName);
  const big = fc.bigInt(0n, 2n ** 64n - 1n);
  const mtime = fc
    .tuple(fc.integer({ min: -6e10, max: 2e11 }), fc.nat(999_999_999))
    .map((parts) => formatTimestamp(...parts));
  const fields = fc.record({
    name,
    mtime,
    inode: big,
    deviceId: big,
    size: fc.maxSafeNat(),
    mode: fc.nat(0o7777),
    user: fc.string(),
  });
  fc.assert(
    fc.property(fields, (more) => {
      const node = file('', more);
      expect([...nodesIn(treeOf([node]))]).toEqual([node]);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a large tree is sliced between nodes, never between a node’s attributes', () => {
  const attributes = ['user.a', 'user.b', 'user.c'].map((name) => ({
    name: name as BytePath,
    value: 'AA==',
  }));
  const nodes = Array.from({ length: 8000 }, (_, number) =>
    file(`${10000 + number}},{"name":"x","type":\xff`, { attributes }),
  );
  const slices = treeOf(nodes);
  expect(slices.length).toBeGreaterThan(8);
  expect([...nodesIn(slices)]).toEqual(nodes);

  for (const { firstName } of slices.slice(1)) {
    const position = nodes.findIndex(({ name }) => name === firstName);
    const wanted = nodes.slice(position - 1, position + 1);
    const covering = slicesCovering(
      slices,
      wanted.map(({ name }) => name),
    );
    expect(covering).toHaveLength(2);
    expect(wanted.map(({ name }) => name).map(nodeFinder(covering))).toEqual(wanted);
  }
});

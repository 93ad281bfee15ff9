import type { ReactNode } from 'react';
import { useMay } from '../../api/me.js';
import { Link } from '../../ui/link.js';
import { browseLink } from './place.js';

export function shortId(id: string): string {
  return id.slice(0, 8);
}

/** A snapshot's id, which leads to its files for those who may read them. */
export function SnapshotLink({ device, snapshot }: { device: string; snapshot: string }): ReactNode {
  const id = <code>{shortId(snapshot)}</code>;
  return useMay('files:read') ? <Link to={browseLink(device, snapshot)}>{id}</Link> : id;
}

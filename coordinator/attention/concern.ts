/** Worst first. */
export const CONCERN_KINDS = [
  'tampering',
  'anomaly',
  'damage',
  'lock_behind',
  'copy_failing',
  'quota',
  'saturation',
  'maintenance',
  'verification',
  'undeliverable',
] as const;

export const SEVERITIES = ['high', 'medium'] as const;

export type ConcernKind = (typeof CONCERN_KINDS)[number];
export type Severity = (typeof SEVERITIES)[number];

/** Something that is wrong now, and that no device's state shows. */
export interface Concern<Kind extends string = ConcernKind> {
  /** The same for as long as the problem lasts. */
  key: string;
  kind: Kind;
  severity: Severity;
  /** Null for what concerns the whole platform, which no customer may see. */
  tenant_id: string | null;
  device_id: string | null;
  message: string;
  /** Null where nothing records it. */
  since: Date | null;
  /** Grows when the same problem gets worse in a way that is news. */
  extent?: number;
}

export function platformConcern(
  kind: ConcernKind,
  severity: Severity,
  message: string,
  since: Date | null = null,
): Concern {
  return { key: kind, kind, severity, tenant_id: null, device_id: null, message, since };
}

export function worstFirst(a: Concern, b: Concern): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    CONCERN_KINDS.indexOf(a.kind) - CONCERN_KINDS.indexOf(b.kind)
  );
}

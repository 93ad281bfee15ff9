import type { ReactNode } from 'react';
import type { Tone } from './badge.js';

interface FigureProps {
  label: string;
  /** Null when there is too little to go on. */
  value: ReactNode;
  /** What the value rests on, or why there is none. */
  basis: ReactNode;
  /** Stands in for a null value. */
  absent?: string;
  tone?: Tone;
}

/** A figure, which cannot be shown without its basis. Put several in a `<div className="figures">`. */
export function Figure({ label, value, basis, absent = 'Not enough data', tone }: FigureProps): ReactNode {
  return (
    <dl className="figure" data-tone={tone} data-state={value === null ? 'insufficient' : undefined}>
      <dt>{label}</dt>
      <dd className="value">{value ?? absent}</dd>
      <dd className="basis">{basis}</dd>
    </dl>
  );
}

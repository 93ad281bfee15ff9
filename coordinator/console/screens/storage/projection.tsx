import type { ReactNode } from 'react';
import type { Answer } from '../../api/types.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes } from '../../ui/format.js';

type Figures = Pick<Answer<'/api/storage/projection'>, 'basis' | 'raw' | 'steady_state_bytes'> & {
  explanation: ReactNode;
};

/** Of a device or of a customer. */
export function Projection({ basis, explanation, raw, steady_state_bytes }: Figures): ReactNode {
  if (basis === 'insufficient') return <Figure label="Steady state" value={null} basis={explanation} />;
  const growth = { '1 month': raw.months_1, '6 months': raw.months_6, '12 months': raw.months_12 };
  return (
    <>
      <Figure
        label="Steady state"
        value={`At most ${formatBytes(steady_state_bytes)}`}
        basis="Under the retention in force, while the data keeps its size. Pins and holds aside."
      />
      <div className="figures">
        {Object.entries(growth).map(([period, bytes]) => (
          <Figure
            key={period}
            label={`Raw, ${period}`}
            value={`+${formatBytes(bytes)}`}
            basis="If nothing were deleted."
          />
        ))}
      </div>
      <small>{explanation}</small>
    </>
  );
}

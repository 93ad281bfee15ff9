import { useEffect, useRef, useState, type ReactNode } from 'react';
import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';

const HEIGHT = 190;

export interface ChartProps {
  /** What it shows, in a sentence, for those who cannot see it. */
  label: string;
  /** Above it, while no value is pointed at. */
  caption?: string;
  kind: 'area' | 'bars';
  /** In the order of x. */
  points: readonly { x: number; y: number }[];
  /** A dashed line, for an estimate. */
  outlook?: readonly { x: number; y: number }[];
  /** The distances between the labels of x that suit it. */
  steps: number[];
  formatX: (x: number) => string;
  formatY: (y: number) => string;
}

/** One series from zero upwards. Pointing at it gives a value. */
export function Chart(props: ChartProps): ReactNode {
  const holder = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  const [reading, setReading] = useState('');
  const content = JSON.stringify([props.kind, props.points, props.outlook]);

  useEffect(() => void (latest.current = props));
  useEffect(() => {
    const element = holder.current as HTMLElement;
    const chart = draw(element, latest.current, setReading);
    const resizes = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizes.observe(element);
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    const repaint = (): void => chart.redraw();
    scheme.addEventListener('change', repaint);
    document.fonts.addEventListener('loadingdone', repaint);
    return () => {
      document.fonts.removeEventListener('loadingdone', repaint);
      scheme.removeEventListener('change', repaint);
      resizes.disconnect();
      chart.destroy();
    };
  }, [content]);

  return (
    <div className="chart" role="img" aria-label={props.label}>
      <small>{reading || props.caption}</small>
      <div ref={holder} />
    </div>
  );
}

function draw(element: HTMLElement, props: ChartProps, onRead: (reading: string) => void): uPlot {
  const { kind, points, outlook = [], steps, formatX, formatY } = props;
  const colour = (token: string) => () => getComputedStyle(element).getPropertyValue(token);
  const font = `12px ${getComputedStyle(element).fontFamily}`;
  const axis = { stroke: colour('--muted'), font, ticks: { show: false } };
  const tableOf = (list: ChartProps['points']): uPlot.AlignedData => [
    list.map(({ x }) => x),
    list.map(({ y }) => y),
  ];
  const data = uPlot.join([tableOf(points), tableOf(outlook)]);
  const isWhole = points.every(({ y }) => Number.isInteger(y));
  const margin = kind === 'bars' ? ((points[1]?.x ?? 1) - (points[0]?.x ?? 0)) / 2 : 0;

  function read({ cursor: { idx } }: uPlot): void {
    const [x, known, estimated] = data.map((series) => series[idx ?? -1]);
    const y = known ?? estimated;
    const isPoint = typeof x === 'number' && typeof y === 'number';
    onRead(isPoint ? `${formatX(x)}: ${y === known ? '' : 'about '}${formatY(y)}` : '');
  }

  const options: uPlot.Options = {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    scales: {
      x: { time: false, range: (_chart, min, max) => [min - margin, max + margin] },
      y: { range: (_chart, _min, max) => [0, Math.max(max, 1) * 1.08] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 76,
        incrs: steps,
        grid: { show: false },
        values: (_, xs) => xs.map((x) => formatX(x)),
      },
      {
        ...axis,
        size: 64,
        space: 40,
        grid: { stroke: colour('--line'), width: 1 },
        values: (_, ys) => ys.map((y) => (isWhole && !Number.isInteger(y) ? '' : formatY(y))),
      },
    ],
    series: [
      {},
      kind === 'bars'
        ? {
            fill: colour('--accent'),
            width: 0,
            points: { show: false },
            paths: uPlot.paths.bars?.({ size: [0.7, 48] }),
          }
        : {
            stroke: colour('--accent'),
            fill: colour('--accent-wash'),
            width: 2,
            points: { show: points.length < 10 },
          },
      { stroke: colour('--muted'), width: 1.5, dash: [5, 5], points: { show: false } },
    ],
    hooks: { setCursor: [read] },
  };
  return new uPlot(options, data, element);
}

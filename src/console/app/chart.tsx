import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { Card } from "./parts.js";
import type { Sample } from "./samples.js";

const HEIGHT = 170;
const SHORTEST_SPAN_SECONDS = 30;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export interface Line {
  readonly label: string;
  readonly of: Exclude<keyof Sample, "atSeconds">;
  /** A variable of style.css. */
  readonly color: `--${string}`;
}

export function Chart({
  title,
  unit,
  lines,
  samples,
}: {
  title: string;
  unit: string;
  lines: readonly Line[];
  samples: readonly Sample[];
}): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const made = new uPlot(optionsFor(lines, element.clientWidth), [[], ...lines.map(() => [])], element);
    const resized = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resized.observe(element);
    plot.current = made;
    return () => {
      resized.disconnect();
      made.destroy();
    };
  }, [lines]);
  useEffect(() => {
    plot.current?.setData([
      samples.map(({ atSeconds }) => atSeconds),
      ...lines.map(({ of }) => samples.map((each) => each[of])),
    ]);
  }, [lines, samples]);
  return (
    <Card title={title} aside={<span class="quiet">{unit}</span>}>
      <div class="chart" ref={holder} />
    </Card>
  );
}

function optionsFor(lines: readonly Line[], width: number): uPlot.Options {
  // Looked up at each drawing, so that a chart follows a change between light and dark.
  const colorOf = (variable: string) => (): string => getComputedStyle(document.body).getPropertyValue(variable);
  const axis = { stroke: colorOf("--quiet"), font: "11px system-ui, sans-serif", ticks: { show: false } };
  const clock = (seconds: number): string => new Date(seconds * 1000).toLocaleTimeString("en-GB");
  // Away from the pointer, the legend has the newest values.
  const legendValue = (plot: uPlot, value: number | null, series: number, index: number | null): string => {
    const shown = index === null ? plot.data[series]?.at(-1) : value;
    return typeof shown === "number" ? compact.format(shown) : "–";
  };
  return {
    width,
    height: HEIGHT,
    padding: [8, 24, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: {
        range: ({ data }) => {
          const last = data[0].at(-1) ?? Date.now() / 1000;
          return [Math.min(data[0][0] ?? last, last - SHORTEST_SPAN_SECONDS), last];
        },
      },
      y: { range: (_, __, highest) => [0, Math.max(1, highest * 1.1)] },
    },
    axes: [
      { ...axis, size: 28, space: 90, grid: { show: false }, values: (_, times) => times.map(clock) },
      {
        ...axis,
        size: 40,
        grid: { stroke: colorOf("--line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => compact.format(tick)),
      },
    ],
    series: [
      {},
      ...lines.map(({ label, color }) => ({
        label,
        stroke: colorOf(color),
        width: 2,
        points: { show: false },
        value: legendValue,
      })),
    ],
  };
}

// Lays a dashboard's panels out on its grid, and draws them with Grafana's components.

import { createTheme, type DataFrame, dateTime, getFieldDisplayValues, ThemeContext, type TimeRange } from "@grafana/data";
import { BigValueColorMode, BigValueGraphMode, type BigValueTextMode, type Panel, type VizLegendOptions } from "@grafana/schema";
import { BigValue, PanelChrome, Table, TimeSeries } from "@grafana/ui";
import type { ReactNode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { type Answer, frames } from "./frames";

type Saved = { start: number; end: number; answers: Answer[] };
type Body = { panel: Panel; data: DataFrame[]; range: TimeRange; width: number; height: number };

const theme = createTheme({ colors: { mode: "dark" } });
const [COLUMN, ROW, GAP] = [66, 38, 8];

function Stat({ panel, data, width, height }: Body): ReactNode {
  const values = getFieldDisplayValues({
    data,
    reduceOptions: { calcs: ["lastNotNull"] },
    fieldConfig: { defaults: {}, overrides: [] },
    replaceVariables: (text) => text,
    theme,
  });
  const inRows = panel.options?.orientation === "horizontal";
  return (
    <div style={{ display: "flex", flexDirection: inRows ? "column" : "row" }}>
      {values.map(({ display }) => (
        <BigValue
          key={display.title}
          value={display}
          theme={theme}
          count={values.length}
          width={inRows ? width : width / values.length}
          height={inRows ? height / values.length : height}
          textMode={panel.options?.textMode as BigValueTextMode}
          colorMode={panel.options?.colorMode === "value" ? BigValueColorMode.Value : BigValueColorMode.None}
          disableWideLayout={panel.options?.wideLayout === false}
          graphMode={BigValueGraphMode.None}
        />
      ))}
    </div>
  );
}

function PanelBody(body: Body): ReactNode {
  const { panel, data, range, width, height } = body;
  switch (panel.type) {
    case "stat":
      return <Stat {...body} />;
    case "table":
      return <Table data={data[0]} width={width} height={height} columnMinWidth={70} />;
    case "timeseries": {
      const legend = panel.options?.legend as VizLegendOptions;
      return <TimeSeries frames={data} timeRange={range} timeZone="utc" legend={legend} width={width} height={height} />;
    }
    default:
      return `${data.length} series. @grafana/ui has no ${panel.type} panel.`;
  }
}

async function draw({ panels }: { panels: Panel[] }, { start, end, answers }: Saved): Promise<void> {
  const [from, to] = [dateTime(start * 1000), dateTime(end * 1000)];
  const range = { from, to, raw: { from, to } };
  const drawn: ReactNode[] = [];
  for (const panel of panels) {
    const data = await frames(panel, answers.splice(0, panel.targets?.length), theme);
    const { x = 0, y = 0, w = 0, h = 0 } = panel.gridPos ?? {};
    drawn.push(
      <div key={panel.id} style={{ position: "absolute", left: GAP + x * COLUMN, top: GAP + y * ROW }}>
        <PanelChrome title={panel.title} width={w * COLUMN - GAP} height={h * ROW - GAP}>
          {(width: number, height: number) => <PanelBody {...{ panel, data, range, width, height }} />}
        </PanelChrome>
      </div>,
    );
  }
  const { background, text } = theme.colors;
  Object.assign(document.body.style, { background: background.canvas, color: text.primary, font: "14px sans-serif" });
  const root = createRoot(document.body.appendChild(document.createElement("div")));
  flushSync(() => root.render(<ThemeContext.Provider value={theme}>{drawn}</ThemeContext.Provider>));
}

Object.assign(window, { draw });

// Turns Prometheus's answers into the frames that a panel gets, as Grafana's data source would.

import {
  applyFieldOverrides,
  createDataFrame,
  type DataFrame,
  FieldConfigOptionsRegistry,
  type FieldConfigSource,
  FieldType,
  type GrafanaTheme2,
  getValueFormats,
  identityOverrideProcessor,
  standardTransformers,
} from "@grafana/data";
import type { Panel } from "@grafana/schema";
import { firstValueFrom, of } from "rxjs";

type Point = [time: number, value: string];
export type Answer = Array<{ metric: Record<string, string>; value?: Point; values?: Point[] }>;
type Target = { refId?: string; legendFormat?: string; format?: string };

const STANDARD = ["unit", "decimals", "min", "noValue", "color", "mappings", "links"];
const CUSTOM = ["fillOpacity", "fillBelowTo", "lineWidth", "lineStyle", "showPoints", "stacking", "width"];

const property = (path: string, isCustom: boolean) => ({
  id: isCustom ? `custom.${path}` : path,
  name: path,
  path,
  isCustom,
  editor: () => null,
  override: () => null,
  process: identityOverrideProcessor,
  shouldApply: () => true,
});
const registry = new FieldConfigOptionsRegistry(() => [
  ...STANDARD.map((path) => property(path, false)),
  ...CUSTOM.map((path) => property(path, true)),
]);

function series({ refId, legendFormat = "" }: Target, answer: Answer): DataFrame[] {
  return answer.map(({ metric, value, values }) => {
    const points = values ?? (value ? [value] : []);
    const name = legendFormat.replace(/{{(\w+)}}/g, (_, label) => metric[label] ?? "");
    const time = { name: "Time", type: FieldType.time, values: points.map(([time]) => time * 1000) };
    const numbers = points.map(([, value]) => Number(value));
    const config = { displayNameFromDS: name };
    return createDataFrame({ refId, fields: [time, { name: "Value", type: FieldType.number, values: numbers, config }] });
  });
}

function table({ refId }: Target, answer: Answer, isAlone: boolean): DataFrame {
  const labels = [...new Set(answer.flatMap(({ metric }) => Object.keys(metric)))].sort();
  const column = (name: string, type: FieldType, cell: (row: Answer[0]) => unknown) => ({
    name,
    type,
    values: answer.map(cell),
  });
  const fields = [
    column("Time", FieldType.time, ({ value }) => Number(value?.[0]) * 1000),
    ...labels.map((label) => column(label, FieldType.string, ({ metric }) => metric[label] ?? "")),
    column(isAlone ? "Value" : `Value #${refId}`, FieldType.number, ({ value }) => Number(value?.[1])),
  ];
  return createDataFrame({ refId, fields });
}

function checkUnits(panel: Panel): void {
  const known = getValueFormats().flatMap((category) => category.submenu.map((unit) => unit.value));
  const units = [...JSON.stringify(panel).matchAll(/"unit"(?::|,"value":)"(.*?)"/g)].map((match) => match[1]);
  if (units.length === 0 || units.some((unit) => !known.includes(unit))) {
    throw new Error(`${panel.title}: a unit is missing or unknown: ${units}`);
  }
}

export async function frames(panel: Panel, answers: Answer[], theme: GrafanaTheme2): Promise<DataFrame[]> {
  checkUnits(panel);
  const targets: Target[] = panel.targets ?? [];
  let data = targets.flatMap((target, index) =>
    target.format === "table" ? table(target, answers[index], targets.length === 1) : series(target, answers[index]),
  );
  for (const { id, options } of panel.transformations ?? []) {
    const transformer = Object.values(standardTransformers).find((transformer) => transformer.id === id);
    if (!transformer) {
      throw new Error(`${panel.title}: no transformation ${id}`);
    }
    data = await firstValueFrom(of(data).pipe(transformer.operator(options as never, { interpolate: (text) => text })));
  }
  const { defaults, overrides } = panel.fieldConfig as FieldConfigSource;
  const custom = { drawStyle: "line", lineWidth: 1, ...defaults.custom };
  return applyFieldOverrides({
    data,
    fieldConfig: { defaults: { color: { mode: "palette-classic" }, ...defaults, custom }, overrides },
    fieldConfigRegistry: registry,
    replaceVariables: (text) => text,
    theme,
    timeZone: "utc",
  });
}

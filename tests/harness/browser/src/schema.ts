// What a dashboard's JSON may hold, by Grafana's own types.

import type { AnnotationQuery, Dashboard, Panel } from "@grafana/schema";
import type * as Heatmap from "@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen";
import type * as Stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as Timeline from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as Table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as Series from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

/** Enums become their values, and every field may be left to its default. */
type Json<T> = T extends string
  ? `${T}`
  : T extends number
    ? number
    : T extends object
      ? { [Key in keyof T]?: Json<T[Key]> }
      : T;

type PanelOf<Type, Options, Custom> = Json<Omit<Panel, "type" | "options">> & {
  type: Type;
  title: string;
  description: string;
  options: Json<Options>;
  fieldConfig: { defaults: { custom?: Json<Custom> } };
};

type PrometheusAnnotation = Json<AnnotationQuery> & {
  expr: string;
  useValueForTime: boolean;
  titleFormat: string;
  textFormat: string;
};

export type Checked = Json<Omit<Dashboard, "panels" | "annotations">> & {
  annotations: { list: PrometheusAnnotation[] };
  panels: Array<
    | PanelOf<"heatmap", Heatmap.Options, Heatmap.FieldConfig>
    | PanelOf<"stat", Stat.Options, never>
    | PanelOf<"state-timeline", Timeline.Options, Timeline.FieldConfig>
    | PanelOf<"table", Table.Options, never>
    | PanelOf<"timeseries", Series.Options, Series.FieldConfig>
  >;
};

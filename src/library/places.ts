export * from "../analysis/scene/places.ts";

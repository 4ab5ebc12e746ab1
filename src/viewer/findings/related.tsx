import type { JSX } from "preact";

export function RelatedFindings(_: { structure: number; instance?: number }): JSX.Element | null {
  return null;
}

export function TopFindings(): JSX.Element | null {
  return null;
}

// Asks the server to try a finding's fix on its machine's GPU.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { SOFTWARE_NOTE, savingText } from "../../library/savings.ts";
import type { MeasuredFix } from "../../measure/types.ts";
import { counted, formatBytes } from "../../model/units.ts";
import { useQuery } from "../state/query.ts";
import { Facts, Pending, Prose, Section } from "../ui/layout.tsx";

function Result({ saving, savedBytes, measurement, warnings }: MeasuredFix): JSX.Element {
  const { device, rayCount } = measurement;
  const memory = `${formatBytes(Math.abs(savedBytes))} ${savedBytes > 0 ? "less" : "more"}`;
  return (
    <>
      <Facts
        rows={[
          ["saves", savingText(saving)],
          ["memory", savedBytes === 0 ? "unchanged" : memory],
        ]}
      />
      <p class="faint">
        {counted(rayCount, "ray")} on {device.name}.{device.isSoftware && ` ${SOFTWARE_NOTE}`}
      </p>
      {warnings.map(({ code, message }) => (
        <p key={code} class="faint">
          <Prose text={message} />
        </p>
      ))}
    </>
  );
}

/** Nothing where the fix cannot be tried, or the capture does not come from a server. */
export function MeasureSection({ id }: { id: string }): JSX.Element | null {
  const state = useQuery("measureState", { id }).value;
  const [turn, setTurn] = useState(0);
  const query = useQuery("measureFinding", turn > 0 ? { id, turn } : undefined);
  if (!state?.canMeasure) return null;
  const result = turn > 0 ? query.value : state.result;
  const isRunning = turn > 0 && !query.value && query.error === undefined;
  const button = (
    <button type="button" disabled={isRunning} onClick={() => setTurn(turn + 1)}>
      {result ? "Measure again" : "Measure this finding"}
    </button>
  );
  return (
    <Section title="On the GPU" actions={button}>
      {result && <Result {...result} />}
      {!result && turn > 0 && <Pending query={query} />}
      {!result && turn === 0 && (
        <p class="faint">
          Traces the captured rays with and without the fix, on the machine that serves this page.
        </p>
      )}
    </Section>
  );
}

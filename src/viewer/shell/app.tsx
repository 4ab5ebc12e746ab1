import type { ComponentType, JSX } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { errorMessage } from "../../model/errors.ts";
import { formatBytes } from "../../model/units.ts";
import { CompareView } from "../compare/view.tsx";
import { FindingsView } from "../findings/view.tsx";
import { OverviewView } from "../overview/view.tsx";
import { PipelinesView } from "../pipelines/view.tsx";
import { ProfileView } from "../profile/view.tsx";
import { RaysView } from "../rays/view.tsx";
import { SceneView } from "../scene/view.tsx";
import {
  afterSlot,
  captures,
  generation,
  openCapture,
  openError,
  showFile,
  shownCapture,
  shownSlot,
  type ViewProps,
} from "../state/captures.ts";
import { activity } from "../state/client.ts";
import { theme, toggleTheme } from "../state/theme.ts";
import { choiceParameter, navigate } from "../state/url.ts";
import { TablesView } from "../tables/view.tsx";
import { TimelineView } from "../timeline/view.tsx";
import { FileButton, Link, Select } from "../ui/controls.tsx";
import { useKeys } from "../ui/hooks.ts";
import { Empty, ProgressBar, Prose } from "../ui/layout.tsx";
import { Name } from "../ui/name.tsx";
import { SLOTS, type Slot } from "../worker/protocol.ts";
import { Help } from "./help.tsx";

const VIEWS = {
  overview: ["Overview", OverviewView],
  scene: ["Scene", SceneView],
  rays: ["Rays", RaysView],
  tables: ["Tables", TablesView],
  pipelines: ["Pipelines", PipelinesView],
  timeline: ["Timeline", TimelineView],
  findings: ["Findings", FindingsView],
  compare: ["Compare", CompareView],
  profile: ["Profile", ProfileView],
} satisfies Record<string, [title: string, component: ComponentType<ViewProps>]>;
const VIEW_NAMES = Object.keys(VIEWS) as (keyof typeof VIEWS)[];

const view = choiceParameter("view", VIEW_NAMES);

/** A file dropped on Compare is the later capture; anywhere else it replaces the open one. */
function useFileDrop(): boolean {
  const [hovering, setHovering] = useState(false);
  useEffect(() => {
    document.ondragover = (event) => {
      event.preventDefault();
      setHovering(event.dataTransfer?.types.includes("Files") ?? false);
    };
    document.ondragleave = ({ relatedTarget }) => relatedTarget || setHovering(false);
    document.ondrop = (event) => {
      event.preventDefault();
      setHovering(false);
      const [first, second] = event.dataTransfer?.files ?? [];
      const comparing = view.value === "compare" && captures.first.value && !second;
      if (first)
        void openCapture(comparing ? afterSlot() : "first", first).then(
          () => second && openCapture("second", second),
        );
    };
  }, []);
  return hovering;
}

function Activity(): JSX.Element {
  const { callCount, progress } = activity.value;
  return (
    <div class="activity" role="status" data-busy={callCount > 0}>
      {progress && <ProgressBar progress={progress} />}
    </div>
  );
}

function Welcome(): JSX.Element {
  const { progress, callCount } = activity.value;
  if (callCount > 0) return <div class="empty">{progress && <ProgressBar progress={progress} />}</div>;
  return (
    <Empty title="Drop a capture here">
      <p>
        The viewer opens .rayscope, .rra and .rgp files, u_trace logs and Perfetto traces. The file stays on
        this machine. To make one, run <code>rayscope capture -- ./program</code>.
      </p>
      <FileButton slot="first">Choose a file…</FileButton>
    </Empty>
  );
}

function CurrentView({ capture }: ViewProps): JSX.Element {
  const [error] = useErrorBoundary((thrown) => console.error(thrown));
  const View = VIEWS[view.value][1];
  if (!error) return <View capture={capture} />;
  return (
    <Empty title="This view failed">
      This is a fault in rayscope; please report it: {errorMessage(error)}
    </Empty>
  );
}

function Tabs(): JSX.Element {
  return (
    <nav aria-label="Views">
      {VIEW_NAMES.map((name, at) => (
        <Link key={name} to={{ view: name }} current={view.value === name} title={`Press ${at + 1}`}>
          {VIEWS[name][0]}
        </Link>
      ))}
    </nav>
  );
}

/** With two files open, it chooses the one that the views show. */
function FileName({ capture }: ViewProps): JSX.Element {
  const options = SLOTS.flatMap((value) => {
    const title = captures[value].value?.fileName;
    return title === undefined
      ? []
      : { value, title: `${value === afterSlot() ? "After" : "Before"}: ${title}` };
  });
  const set = (slot: Slot): void => navigate({ ...showFile(slot), view: view.value });
  return (
    <span class="file-name" title={`${capture.fileName}, ${formatBytes(capture.fileBytes)}`}>
      {options.length > 1 ? (
        <Select label="File" options={options} state={{ value: shownSlot.value, set }} />
      ) : (
        <Name text={capture.fileName} />
      )}
    </span>
  );
}

export function App(): JSX.Element {
  const capture = shownCapture.value;
  const hovering = useFileDrop();
  const [helping, setHelping] = useState(false);
  useKeys({
    ...Object.fromEntries(VIEW_NAMES.map((name, at) => [at + 1, () => navigate({ view: name })])),
    "?": () => setHelping(true),
    t: toggleTheme,
  });
  useEffect(() => {
    document.title = capture ? `${capture.fileName} · rayscope` : "rayscope";
  }, [capture]);

  return (
    <>
      <header class="top-bar">
        <span class="brand">
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <path d="M1 3l7 8 7-8M1 14h14" />
          </svg>
          rayscope
        </span>
        {capture && <Tabs />}
        <Activity />
        {capture && <FileName capture={capture} />}
        <FileButton slot="first">Open…</FileButton>
        <button type="button" onClick={toggleTheme} title="Press T">
          {theme.value === "dark" ? "Light" : "Dark"}
        </button>
        <button type="button" onClick={() => setHelping(true)} aria-label="Keys and notation">
          ?
        </button>
      </header>
      {openError.value && (
        <div class="banner" role="alert">
          <span>
            <Prose text={openError.value} />
          </span>
          <button
            type="button"
            onClick={() => {
              openError.value = undefined;
            }}
          >
            Dismiss
          </button>
        </div>
      )}
      <main class={hovering ? "dropping" : undefined}>
        {capture ? (
          <CurrentView key={`${view.value} ${shownSlot.value} ${generation.value}`} capture={capture} />
        ) : (
          <Welcome />
        )}
      </main>
      {helping && <Help onClose={() => setHelping(false)} />}
    </>
  );
}

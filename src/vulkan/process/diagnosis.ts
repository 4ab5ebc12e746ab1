// Finds out whether this machine can capture, and what to do where it cannot.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Message } from "../protocol/messages.ts";
import { Link } from "../transport/link.ts";
import { layerSettings } from "../transport/settings.ts";
import { removeAtEnd } from "./janitor.ts";
import {
  bundledLayerPath,
  bundledPath,
  crashOf,
  isSupportedSystem,
  launch,
  makePrivateFolder,
  type ProgramEnd,
  system,
} from "./platform.ts";

export interface Check {
  name: "system" | "layer" | "loader" | "drivers" | "ray tracing" | "layer loads";
  ok: boolean;
  detail: string;
  /** For a check that failed. */
  remedy?: string;
}

export interface ProbedDevice {
  name: string;
  driver: string;
  rayTracingPipelines: boolean;
  rayQueries: boolean;
}

export interface Diagnosis {
  canCapture: boolean;
  /** In order. Each needs those before it, so the list ends at the first that fails. */
  checks: Check[];
  devices: ProbedDevice[];
}

interface Probe {
  loaderVersion?: string;
  devices: ProbedDevice[];
  /** The VkResult of each attempt to create a ray tracing device. */
  results: number[];
  layerAnswered: boolean;
  end: ProgramEnd;
}

const PROBE_TIMEOUT_MS = 60_000;

function hasDevice({ spool }: Link): boolean {
  for (let packet = spool.next(); packet; packet = spool.next())
    if ([...Message.decodeAll(packet.messages)].some(({ type }) => type === "device")) return true;
  return false;
}

/** Drivers are loaded in another process, since a broken one may crash. */
async function runProbe(environment: NodeJS.ProcessEnv, layerPath: string): Promise<Probe> {
  const folder = makePrivateFolder();
  const reportPath = join(folder, "report");
  const removeFolder = removeAtEnd(folder);
  const link = new Link(folder, layerSettings({}));
  const program = launch({
    command: [
      process.execPath,
      "-e",
      "process.dlopen({ exports: {} }, process.argv[1])",
      bundledPath("probe"),
    ],
    environment: { ...environment, RAYSCOPE_PROBE_FILE: reportPath },
    folder,
    headless: false,
    silent: true,
    layerPath,
    connect: () => ({ receive() {}, close() {} }),
    onLingering: () => program.stop(),
  });
  const timeout = setTimeout(() => program.stop(), PROBE_TIMEOUT_MS);
  try {
    const end = await program.ended;
    const lines = (existsSync(reportPath) ? readFileSync(reportPath, "utf8") : "")
      .split("\n")
      .map((line) => line.split("\t"));
    const facts = (kind: string): string[][] =>
      lines.filter((fields) => fields[0] === kind).map((fields) => fields.slice(1));
    const devices = facts("device").map(([name, driver, pipelines, queries]) => {
      return {
        name,
        driver: driver.trim(),
        rayTracingPipelines: pipelines === "1",
        rayQueries: queries === "1",
      };
    });
    return {
      loaderVersion: facts("loader")[0]?.[0],
      devices,
      results: facts("created").map(Number),
      layerAnswered: hasDevice(link),
      end,
    };
  } finally {
    clearTimeout(timeout);
    program.close();
    await link.close();
    removeFolder();
  }
}

function check(name: Check["name"], ok: boolean, good: string, bad: string, remedy: string): Check {
  return ok ? { name, ok, detail: good } : { name, ok, detail: bad, remedy };
}

function checkInstallation(layerPath: string): Check[] {
  return [
    check(
      "system",
      isSupportedSystem,
      `${system.name} on ${process.arch}, Node ${process.versions.node}`,
      `capture needs Linux or Windows, and this is ${process.platform}`,
      "Capture on one of those and open the file here, or use `rayscope trace` on a scene file.",
    ),
    check(
      "layer",
      existsSync(layerPath),
      layerPath,
      `the capture layer was not built for ${process.arch}`,
      `${system.advice.getCompiler}, then install rayscope again from its repository.`,
    ),
  ];
}

function checkVulkan(
  { loaderVersion, devices, results, layerAnswered, end }: Probe,
  layerPath: string,
): Check[] {
  const tracing = devices.filter((device) => device.rayTracingPipelines || device.rayQueries);
  const { advice } = system;
  const crash = crashOf(end) ? `; a driver or layer crashed with ${crashOf(end)}` : "";
  const ignored =
    loaderVersion && results.includes(0) ? advice.whyIgnored(loaderVersion, layerPath) : undefined;
  const failure = results.includes(0)
    ? (ignored?.cause ?? "the loader did not load it")
    : `no ray tracing device could be created (VkResult ${results.join(", ")})`;
  return [
    check(
      "loader",
      loaderVersion !== undefined,
      `Vulkan ${loaderVersion}`,
      `${advice.loaderFile} was not found`,
      `${advice.getLoader} A program that brings its own does not need it.`,
    ),
    check(
      "drivers",
      devices.length > 0,
      devices.map((device) => device.name).join(", "),
      `the Vulkan loader found no driver${crash}`,
      `${advice.getDriver} If VK_DRIVER_FILES is set, check its path.`,
    ),
    check(
      "ray tracing",
      tracing.length > 0,
      tracing.map((device) => device.name).join(", "),
      `no Vulkan driver here supports ray tracing${crash}`,
      advice.getRayTracing,
    ),
    check(
      "layer loads",
      layerAnswered,
      "it loaded and answered",
      `the capture layer did not answer: ${failure}${crash}`,
      ignored?.remedy ??
        "Unset RAYSCOPE_DISABLE and VK_LOADER_LAYERS_DISABLE. Capturing with VK_LOADER_DEBUG=layer shows the loader's reason.",
    ),
  ];
}

export async function diagnose(
  environment = process.env,
  layerPath = bundledLayerPath(),
): Promise<Diagnosis> {
  const installation = checkInstallation(layerPath);
  const probe = installation.every(({ ok }) => ok) ? await runProbe(environment, layerPath) : undefined;
  const checks = [...installation, ...(probe ? checkVulkan(probe, layerPath) : [])];
  const failed = checks.findIndex(({ ok }) => !ok);
  return {
    canCapture: failed < 0,
    checks: failed < 0 ? checks : checks.slice(0, failed + 1),
    devices: probe?.devices ?? [],
  };
}

/** Why a program ran without the layer seeing a ray tracing device. */
export async function explainNoDevice(
  environment: NodeJS.ProcessEnv,
  layerPath: string,
  programFailed: boolean,
): Promise<string> {
  const failed = (await diagnose(environment, layerPath)).checks.find(({ ok }) => !ok);
  if (failed) return `${failed.detail}. ${failed.remedy}`;
  if (programFailed) return "it ended before it created a ray tracing device. Its own messages may say why.";
  return (
    "it created no Vulkan device with ray tracing, although this machine has one. Check that it uses Vulkan, " +
    "that its ray tracing is turned on, and that no sandbox or launcher drops its environment."
  );
}

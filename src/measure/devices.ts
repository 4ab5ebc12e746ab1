// Chooses the device to measure on.

import type { Device } from "../model/capture.ts";
import { NoDeviceError, type Runner } from "./runner.ts";
import type { GpuDevice } from "./types.ts";

// Values of VkPhysicalDeviceType.
const DISCRETE_GPU = 2;
const CPU = 4;
const MESA_SOFTWARE_VENDOR = 0x10005;

/** Those that trace rays, discrete GPUs first and software last. */
export async function listDevices(runner: Runner): Promise<GpuDevice[]> {
  const { hasLoader, devices } = await runner.call("devices", {});
  if (!hasLoader) {
    throw new NoDeviceError(
      "Vulkan's loader is not installed (libvulkan1 on Debian). `rayscope replay` works without it.",
    );
  }
  const rank = (type: number): number => (type === DISCRETE_GPU ? 0 : type === CPU ? 2 : 1);
  const able = [...devices.entries()].filter(
    ([, { hasPipelines, hasQueries }]) => hasPipelines || hasQueries,
  );
  if (able.length === 0) {
    const names = devices.map(({ name }) => name).join(", ");
    throw new NoDeviceError(
      `No Vulkan device here traces rays${names && ` (found: ${names})`}. Install the GPU's driver, or Mesa's lavapipe 24.1 or later. \`rayscope replay\` needs neither.`,
    );
  }
  return able
    .sort(([, a], [, b]) => rank(a.deviceType) - rank(b.deviceType))
    .map(
      ([
        index,
        { name, vendorId, deviceId, driverName, driverInfo, deviceType, hasPipelines, hasQueries },
      ]) => ({
        index,
        name,
        vendorId,
        deviceId,
        driver: `${driverName} ${driverInfo}`.trim(),
        isSoftware: deviceType === CPU,
        traceMethods: [
          ...(hasPipelines ? (["pipeline"] as const) : []),
          ...(hasQueries ? (["queries"] as const) : []),
        ],
      }),
    );
}

/** Whether it is the model of GPU that made the capture. Its driver may be another. */
export function madeCapture(device: GpuDevice, captured: Device | undefined): boolean {
  if (!captured) return false;
  const { vendorId = device.vendorId, deviceId = device.deviceId } = captured;
  return captured.name === device.name && vendorId === device.vendorId && deviceId === device.deviceId;
}

export function isCapturedGpu(device: GpuDevice, captured: Device | undefined): boolean {
  return !device.isSoftware && madeCapture(device, captured);
}

/** False where the capture alone shows that no GPU made it. */
export function mayBeGpu(captured: Device | undefined): boolean {
  return captured !== undefined && captured.vendorId !== MESA_SOFTWARE_VENDOR;
}

/** `wanted` is an index, or a part of the name of a device or its driver. */
export function chooseDevice(
  devices: readonly GpuDevice[],
  captured: Device | undefined,
  wanted?: string | number,
): GpuDevice {
  if (wanted === undefined) {
    return devices.find((device) => isCapturedGpu(device, captured)) ?? devices[0];
  }
  const text = String(wanted).trim().toLowerCase();
  const numbered = devices.filter(({ index }) => String(index) === text);
  const named = devices.filter(({ name, driver }) => `${name} ${driver}`.toLowerCase().includes(text));
  // A single digit is in most names.
  const found = numbered.length > 0 || /^\d?$/.test(text) ? numbered : named;
  if (found.length === 1) return found[0];
  const choices = devices.map(({ index, name, driver }) => `${index} (${name}, ${driver})`).join(", ");
  const fault = found.length === 0 ? "No device that traces rays matches" : "Several devices match";
  throw new NoDeviceError(`${fault} "${wanted}". Choose from ${choices}.`);
}

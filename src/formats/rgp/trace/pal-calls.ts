// AMD's driver marks every hardware dispatch, under the type of the API call that caused it. These are turned back
// into the program's commands.
import type { Pipeline } from "../../../model/pipelines.ts";
import { markRayTracing } from "../pipelines.ts";
import type { Command } from "./engine.ts";

/** Makes `first` last until the end of `next`. */
function extend(first: Command, next: Command): void {
  const lead = next.markerTime - first.markerTime;
  first.firstWaveStart = Math.min(first.firstWaveStart, lead + next.firstWaveStart);
  first.lastWaveEnd = Math.max(first.lastWaveEnd, lead + next.lastWaveEnd);
  first.waveCount += next.waveCount;
  first.waveClocks += next.waveClocks;
  for (const bind of next.binds) first.binds.push(bind);
}

function joinDispatches(marked: readonly Command[]): Command[] {
  const commands: Command[] = [];
  const lastOfPipe = new Map<number, Command>();
  for (const command of marked) {
    const last = lastOfPipe.get(command.pipe);
    if (command.call !== undefined && command.call === last?.call) {
      if (last.kind === "build" || last.kind === "copy") {
        extend(last, command);
        continue;
      }
      // Only the last dispatch of a trace runs the program's shaders. An indirect one's first prepares its arguments.
      if (last.kind === "rays") last.kind = "other";
    }
    lastOfPipe.set(command.pipe, command);
    commands.push(command);
  }
  return commands;
}

export function palCommands(marked: readonly Command[], pipelines: ReadonlyMap<bigint, Pipeline>): Command[] {
  const commands = joinDispatches(marked);
  const pipelineOf = (hash?: bigint): Pipeline | undefined =>
    hash === undefined ? undefined : pipelines.get(hash);
  for (const command of commands) {
    const { kind, size } = command;
    if (kind === "compute" || kind === "draw") continue;
    command.size = undefined;
    if (kind === "rays") {
      if (size) command.workgroupCount = size[0] * size[1] * size[2];
      // A pipeline that is compiled in one piece looks like a compute pipeline until it traces.
      const pipeline = pipelineOf(command.pipelineHash);
      if (pipeline?.kind === "compute") markRayTracing(pipeline);
    } else {
      // The driver's own pipelines are bound, but never listed.
      command.binds = command.binds.filter(({ apiHash }) => pipelines.has(apiHash));
      command.pipelineHash = undefined;
    }
  }
  for (const bind of commands.flatMap(({ binds }) => binds))
    bind.bindPoint = pipelineOf(bind.apiHash)?.kind ?? bind.bindPoint;
  return commands;
}

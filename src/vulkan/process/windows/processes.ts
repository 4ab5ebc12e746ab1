// Starts a program in a job, which holds all that it starts, however it does so. Node's `spawn` cannot: the
// program would run before it had joined, and would be killed with this process.

import { InputError } from "../../../model/errors.ts";
import type { ProcessTree, ProgramEnd, ProgramOptions } from "../system.ts";
import { CURRENT_PROCESS, type Handle, succeed, WindowsError, win32 } from "./api.ts";
import { commandLine, environmentBlock, findProgram } from "./command-line.ts";

const POLL_MS = 20;
const MAX_LISTED_PROCESSES = 1024;
const STOPPED_STATUS = 1;

const STANDARD_STREAMS = [-10, -11, -12];
const DUPLICATE_SAME_ACCESS = 2;
const STARTF_USESTDHANDLES = 0x100;
const CREATE_SUSPENDED = 0x4;
const CREATE_UNICODE_ENVIRONMENT = 0x400;
const JobClass = { processIds: 3, extendedLimits: 9 };
const JOB_OBJECT_LIMIT_BREAKAWAY_OK = 0x800;
const PROCESS_TERMINATE = 1;
const WM_CLOSE = 0x10;
const ERROR_BAD_EXE_FORMAT = 193;
const ERROR_ELEVATION_REQUIRED = 740;

function describeFailure(program: string, error: WindowsError): InputError {
  if (error.code === ERROR_BAD_EXE_FORMAT)
    return new InputError(`${program}: it is not executable. Name an .exe or a batch file.`);
  if (error.code === ERROR_ELEVATION_REQUIRED)
    return new InputError(
      `${program}: it runs only as administrator. Use an administrator's terminal, where \`rayscope doctor\` says what else that takes.`,
    );
  return new InputError(`${program}: could not be started: ${error.message}.`);
}

/** Node keeps its own streams from being inherited. 0 for a stream that it lacks. */
function inheritableStream(which: number): Handle {
  const api = win32();
  const copy = [0];
  api.DuplicateHandle(
    CURRENT_PROCESS,
    api.GetStdHandle(which),
    CURRENT_PROCESS,
    copy,
    0,
    1,
    DUPLICATE_SAME_ACCESS,
  );
  return copy[0];
}

function createSuspended({ command, environment, silent }: ProgramOptions): {
  process: Handle;
  thread: Handle;
} {
  const api = win32();
  const [name, ...args] = command;
  const program = findProgram(name, environment);
  if (!program) throw new InputError(`${name}: no such program. Check the path.`);
  const { file, line } = commandLine(program, args);
  const streams = STANDARD_STREAMS.map((which) => (silent ? 0 : inheritableStream(which)));
  const [input, output, error] = streams;
  const startup = { size: api.startupInfoBytes, flags: STARTF_USESTDHANDLES, input, output, error };
  const [text, variables] = [Buffer.from(`${line}\0`, "utf16le"), environmentBlock(environment)];
  const flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT;
  const created = { process: 0, thread: 0 };
  try {
    if (api.CreateProcessW(file, text, null, null, 1, flags, variables, null, startup, created))
      return created;
    throw describeFailure(name, new WindowsError());
  } finally {
    for (const stream of streams) if (stream) api.CloseHandle(stream);
  }
}

function createJob(): Handle {
  const job = succeed(win32().CreateJobObjectW(null, null));
  // A launcher that asks for a process outside the job would otherwise fail to start it.
  const limits = Buffer.alloc(144);
  limits.writeUInt32LE(JOB_OBJECT_LIMIT_BREAKAWAY_OK, 16);
  win32().SetInformationJobObject(job, JobClass.extendedLimits, limits, limits.length);
  return job;
}

function processIdsOf(job: Handle): number[] {
  // Two counts, and then the numbers.
  const list = new BigUint64Array(1 + MAX_LISTED_PROCESSES);
  win32().QueryInformationJobObject(job, JobClass.processIds, list, list.byteLength, null);
  return Array.from(list.subarray(1, 1 + Number(list[0] >> 32n)), Number);
}

/** As a click on their close buttons would. Returns the processes that had any. */
function closeWindowsOf(processIds: number[]): Set<number> {
  const api = win32();
  const windows = new Map<Handle, number>();
  for (
    let window = api.FindWindowExW(0, 0, null, null);
    window;
    window = api.FindWindowExW(0, window, null, null)
  ) {
    const owner = [0];
    api.GetWindowThreadProcessId(window, owner);
    if (processIds.includes(owner[0]) && api.IsWindowVisible(window)) windows.set(window, owner[0]);
  }
  for (const window of windows.keys()) api.PostMessageW(window, WM_CLOSE, 0, 0);
  return new Set(windows.values());
}

function terminate(processId: number): void {
  const api = win32();
  const target = api.OpenProcess(PROCESS_TERMINATE, 0, processId);
  if (!target) return;
  api.TerminateProcess(target, STOPPED_STATUS);
  api.CloseHandle(target);
}

export function start(options: ProgramOptions): ProcessTree {
  const api = win32();
  const program = createSuspended(options);
  const job = createJob();
  // Where this process's own job forbids it, only the program itself is followed.
  api.AssignProcessToJobObject(job, program.process);
  api.ResumeThread(program.thread);
  api.CloseHandle(program.thread);

  let timer: NodeJS.Timeout | undefined;
  let isReleased = false;
  const until = (isDone: () => boolean): Promise<void> =>
    new Promise((resolve) => {
      const look = (): void => {
        if (isReleased) return;
        if (isDone()) resolve();
        else timer = setTimeout(look, POLL_MS);
      };
      look();
    });
  const status = [0];
  const programEnded = until(
    () =>
      api.WaitForSingleObject(program.process, 0) === 0 && api.GetExitCodeProcess(program.process, status),
  ).then((): ProgramEnd => ({ status: status[0], signal: null }));

  return {
    programEnded,
    allEnded: programEnded.then(() => until(() => processIdsOf(job).length === 0)),
    stop(processId) {
      if (isReleased) return;
      const members = processIdsOf(job);
      const asked = closeWindowsOf(members);
      // There is no other way to ask. On Ctrl-C, which names no process, the console has done so.
      if (processId && members.includes(processId) && !asked.has(processId)) terminate(processId);
    },
    kill() {
      if (isReleased) return;
      api.TerminateJobObject(job, STOPPED_STATUS);
      api.TerminateProcess(program.process, STOPPED_STATUS);
    },
    release() {
      if (isReleased) return;
      isReleased = true;
      clearTimeout(timer);
      for (const handle of [program.process, job]) api.CloseHandle(handle);
    },
  };
}

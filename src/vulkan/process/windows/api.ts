// The functions of Windows that Node lacks. Only 64-bit processes call them, so a handle is a plain number.

import { createRequire } from "node:module";
import type Koffi from "koffi";
import { errorMessage, InputError } from "../../../model/errors.ts";

export type Handle = number;

export const INVALID_HANDLE: Handle = -1;
export const CURRENT_PROCESS: Handle = -1;

function bind(koffi: typeof Koffi) {
  const [kernel32, advapi32] = ["kernel32.dll", "advapi32.dll"].map((name) => koffi.load(name));
  const startupInfo = koffi.struct({
    size: "uint32",
    names: koffi.array("intptr", 3),
    window: koffi.array("uint32", 7),
    flags: "uint32",
    reserved: koffi.array("intptr", 2),
    input: "intptr",
    output: "intptr",
    error: "intptr",
  });
  const processInfo = koffi.struct({ process: "intptr", thread: "intptr", id: "uint32", threadId: "uint32" });
  const attributes = koffi.struct({ size: "uint32", descriptor: "void *", inherits: "int" });
  return {
    startupInfoBytes: koffi.sizeof(startupInfo),
    attributesBytes: koffi.sizeof(attributes),
    readText: (pointer: bigint): string => koffi.decode(pointer, "char16_t", -1),

    GetLastError: kernel32.func("uint32 GetLastError()"),
    FormatMessageW: kernel32.func(
      "uint32 FormatMessageW(uint32, void *, uint32, uint32, void *, uint32, void *)",
    ),
    CloseHandle: kernel32.func("int CloseHandle(intptr)"),
    LocalFree: kernel32.func("void *LocalFree(void *)"),

    GetStdHandle: kernel32.func("intptr GetStdHandle(int32)"),
    DuplicateHandle: kernel32.func(
      "int DuplicateHandle(intptr, intptr, intptr, _Out_ intptr *, uint32, int, uint32)",
    ),
    CreateProcessW: kernel32.func("CreateProcessW", "int", [
      ...["str16", "void *", "void *", "void *", "int", "uint32", "void *", "str16"],
      koffi.pointer(startupInfo),
      koffi.out(koffi.pointer(processInfo)),
    ]),
    ResumeThread: kernel32.func("uint32 ResumeThread(intptr)"),
    OpenProcess: kernel32.func("intptr OpenProcess(uint32, int, uint32)"),
    TerminateProcess: kernel32.func("int TerminateProcess(intptr, uint32)"),
    WaitForSingleObject: kernel32.func("uint32 WaitForSingleObject(intptr, uint32)"),
    GetExitCodeProcess: kernel32.func("int GetExitCodeProcess(intptr, _Out_ uint32 *)"),
    CreateJobObjectW: kernel32.func("intptr CreateJobObjectW(void *, str16)"),
    SetInformationJobObject: kernel32.func("int SetInformationJobObject(intptr, int, void *, uint32)"),
    QueryInformationJobObject: kernel32.func(
      "int QueryInformationJobObject(intptr, int, void *, uint32, void *)",
    ),
    AssignProcessToJobObject: kernel32.func("int AssignProcessToJobObject(intptr, intptr)"),
    TerminateJobObject: kernel32.func("int TerminateJobObject(intptr, uint32)"),

    CreateDirectoryW: kernel32.func("CreateDirectoryW", "int", ["str16", koffi.pointer(attributes)]),
    CreateFileW: kernel32.func("intptr CreateFileW(str16, uint32, uint32, void *, uint32, uint32, void *)"),
    OpenProcessToken: advapi32.func("int OpenProcessToken(intptr, uint32, _Out_ intptr *)"),
    GetTokenInformation: advapi32.func(
      "int GetTokenInformation(intptr, int, void *, uint32, _Out_ uint32 *)",
    ),
    ConvertSidToStringSidW: advapi32.func("int ConvertSidToStringSidW(void *, _Out_ void **)"),
    ConvertStringSecurityDescriptorToSecurityDescriptorW: advapi32.func(
      "int ConvertStringSecurityDescriptorToSecurityDescriptorW(str16, uint32, _Out_ void **, void *)",
    ),
    SetKernelObjectSecurity: advapi32.func("int SetKernelObjectSecurity(intptr, uint32, void *)"),

    ...bindUser32(koffi.load("user32.dll")),
  };
}

function bindUser32(user32: ReturnType<typeof Koffi.load>) {
  return {
    FindWindowExW: user32.func("intptr FindWindowExW(intptr, intptr, str16, str16)"),
    IsWindowVisible: user32.func("int IsWindowVisible(intptr)"),
    GetWindowThreadProcessId: user32.func("uint32 GetWindowThreadProcessId(intptr, _Out_ uint32 *)"),
    PostMessageW: user32.func("int PostMessageW(intptr, uint32, intptr, intptr)"),
    GetAsyncKeyState: user32.func("int16 GetAsyncKeyState(int)"),
    VkKeyScanW: user32.func("int16 VkKeyScanW(uint16)"),
  };
}

let functions: ReturnType<typeof bind> | undefined;

export function win32(): ReturnType<typeof bind> {
  try {
    functions ??= bind(createRequire(import.meta.url)("koffi"));
    return functions;
  } catch (error) {
    throw new InputError(
      `on Windows this needs the package koffi, which did not load: ${errorMessage(error).split("\n")[0]}. Install rayscope again, with its optional dependencies.`,
    );
  }
}

/** The last error of a function above, in the system's words. */
export class WindowsError extends Error {
  readonly code: number;

  constructor(code: number = win32().GetLastError()) {
    const FROM_SYSTEM_WITHOUT_INSERTS = 0x1200;
    const text = Buffer.alloc(1024);
    const length = win32().FormatMessageW(
      FROM_SYSTEM_WITHOUT_INSERTS,
      null,
      code,
      0,
      text,
      text.length / 2,
      null,
    );
    super(text.toString("utf16le", 0, length * 2).replace(/[.\s]+$/, "") || `error ${code}`);
    this.code = code;
  }
}

/** For the functions that return 0 on failure. */
export function succeed(result: number): number {
  if (!result) throw new WindowsError();
  return result;
}

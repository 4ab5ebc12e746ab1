// Keeps other users out. By default a folder is as open as its parent, and anyone may read a pipe.

import { toNamespacedPath } from "node:path";
import { CURRENT_PROCESS, INVALID_HANDLE, succeed, WindowsError, win32 } from "./api.ts";

const TOKEN_QUERY = 8;
const TokenClass = { user: 1, integrityLevel: 25 };
const HIGH_INTEGRITY = 0x3000;
const READ_WRITE_AND_WRITE_DAC = 0xc0040000;
const OPEN_EXISTING = 3;
const DACL_SECURITY_INFORMATION = 4;

/** Such as `S-1-16-8192`. */
function ownSid(tokenClass: number): string {
  const api = win32();
  const [token, text] = [[0], [0n]];
  succeed(api.OpenProcessToken(CURRENT_PROCESS, TOKEN_QUERY, token));
  // It starts with a pointer into itself, so it must be large enough to lie outside the moving heap.
  const information = Buffer.alloc(256);
  try {
    succeed(api.GetTokenInformation(token[0], tokenClass, information, information.length, [0]));
    succeed(api.ConvertSidToStringSidW(information.readBigUInt64LE(), text));
    return api.readText(text[0]);
  } finally {
    api.LocalFree(text[0]);
    api.CloseHandle(token[0]);
  }
}

/** By the Vulkan loader's own test. */
export function isElevated(): boolean {
  return Number(ownSid(TokenClass.integrityLevel).split("-").at(-1)) >= HIGH_INTEGRITY;
}

/** Lends a descriptor that gives this user all rights, also to what is made inside, and inherits nothing. */
function withPrivateDescriptor(use: (descriptor: bigint) => void): void {
  const api = win32();
  const descriptor = [0n];
  const text = `D:P(A;OICI;FA;;;${ownSid(TokenClass.user)})`;
  succeed(api.ConvertStringSecurityDescriptorToSecurityDescriptorW(text, 1, descriptor, null));
  try {
    use(descriptor[0]);
  } finally {
    api.LocalFree(descriptor[0]);
  }
}

export function makePrivateDirectory(path: string): void {
  const api = win32();
  withPrivateDescriptor((descriptor) =>
    succeed(
      api.CreateDirectoryW(toNamespacedPath(path), { size: api.attributesBytes, descriptor, inherits: 0 }),
    ),
  );
}

/** This takes a connection, which the pipe's server sees. */
export function makePipePrivate(address: string): void {
  const api = win32();
  const pipe = api.CreateFileW(address, READ_WRITE_AND_WRITE_DAC, 0, null, OPEN_EXISTING, 0, null);
  if (pipe === INVALID_HANDLE) throw new WindowsError();
  try {
    withPrivateDescriptor((descriptor) =>
      succeed(api.SetKernelObjectSecurity(pipe, DACL_SECURITY_INFORMATION, descriptor)),
    );
  } finally {
    api.CloseHandle(pipe);
  }
}

import { beforeEach, expect, test, vi } from "vitest";

// A session with one piece of work, which ends only when the session is closed.
vi.mock("../../src/viewer/worker/services.ts", () => ({
  SERVICES: {
    open(job) {
      const session: Record<string, unknown> = {};
      session.work = () => new Promise((_, reject) => (session.close = () => reject(new Error("closed"))));
      job.replace("first", Object.assign(session, { close() {} }));
    },
    work: (job) => job.session().work(),
    fail(job) {
      job.session();
      throw new Error("broken");
    },
  },
}));

let replies;
let logged;
const send = (id, service) => self.onmessage({ data: { kind: "call", id, service, slot: "first" } });
const replyTo = (id) => vi.waitUntil(() => replies.find((reply) => reply.id === id));

beforeEach(async () => {
  replies = [];
  logged = vi.spyOn(console, "error").mockImplementation(() => {});
  logged.mockClear();
  vi.stubGlobal("self", { postMessage: (reply) => replies.push(reply) });
  vi.resetModules();
  await import("../../src/viewer/worker/main.ts");
  send(1, "open");
});

test("work that the opening of another file cuts short is no fault", async () => {
  send(2, "work");
  send(3, "open");
  expect(await replyTo(2)).toMatchObject({ kind: "error", message: "Another file was opened." });
  expect(logged).not.toHaveBeenCalled();
});

test("work that fails on the open file is one", async () => {
  send(2, "fail");
  expect((await replyTo(2)).message).toBe("This is a fault in rayscope; please report it: broken");
  expect(logged).toHaveBeenCalledOnce();
});

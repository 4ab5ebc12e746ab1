import { useLayoutEffect, useState } from "preact/hooks";
import { errorMessage } from "../../model/errors.ts";
import type { Progress } from "../worker/protocol.ts";
import type { ServiceArgs, ServiceName, ServiceResult } from "../worker/services.ts";
import { call } from "./client.ts";

export interface Query<Value> {
  /** The answer to the present arguments. */
  value?: Value;
  /** That, or while it is awaited the one before, for what should not flicker. */
  latest?: Value;
  error?: string;
  progress?: Progress;
}

/** Asks the worker again whenever the arguments change, and cancels what is no longer wanted. */
export function useQuery<Name extends ServiceName>(
  service: Name,
  args: ServiceArgs<Name> | undefined,
): Query<ServiceResult<Name>> {
  const key = args && JSON.stringify([service, args]);
  const [state, setState] = useState<Query<ServiceResult<Name>> & { key?: string }>({});
  useLayoutEffect(() => {
    if (!args) return undefined;
    const controller = new AbortController();
    const onProgress = (progress: Progress): void => setState(({ latest }) => ({ key, latest, progress }));
    call(service, args, { signal: controller.signal, onProgress }).then(
      (value) => setState({ key, value, latest: value }),
      (error) => setState({ key, error: errorMessage(error) }),
    );
    return () => controller.abort();
  }, [key]);
  if (!args) return {};
  return state.key === key ? state : { latest: state.latest };
}

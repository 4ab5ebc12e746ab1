// `eval "$(npm run -s vulkan-env)"`: lets a shell find the loader and the software driver that set-up fetched, if it did.

import { cacheFolders, toolchain } from "./toolchain.ts";

const { VK_ADD_DRIVER_FILES: driver, LD_LIBRARY_PATH } = toolchain({ allowGpu: true }).environment;
const variables = {
  VK_ADD_DRIVER_FILES: driver?.startsWith(cacheFolders().prefix) ? driver : undefined,
  LD_LIBRARY_PATH,
};
for (const [name, value] of Object.entries(variables))
  if (value) console.log(`export ${name}='${value.replaceAll("'", "'\\''")}'`);

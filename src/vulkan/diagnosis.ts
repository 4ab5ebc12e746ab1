/** Why a program ran without the layer seeing a ray tracing device. */
export async function explainNoDevice(_run: {
  environment: NodeJS.ProcessEnv;
  layerPath: string;
  failed: boolean;
}): Promise<string> {
  return "it created no Vulkan device with ray tracing. Run `rayscope doctor` to check the driver.";
}

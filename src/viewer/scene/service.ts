export const sceneServices = {};

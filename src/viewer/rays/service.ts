export const raysServices = {};

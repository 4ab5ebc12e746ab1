export const findingsServices = {};

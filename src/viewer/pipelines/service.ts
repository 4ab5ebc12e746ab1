export const pipelinesServices = {};

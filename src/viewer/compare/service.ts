export const compareServices = {};

export const tablesServices = {};

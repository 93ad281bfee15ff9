/** Of a person's password, for the coordinator and the console alike. */
export const MIN_PASSWORD_LENGTH = 12;
export const MAX_PASSWORD_LENGTH = 256;

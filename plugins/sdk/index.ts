// All that a plugin may import. The built-in sources get no more than any other.
// A plugin's steps deal in Node's own types, so these come with the SDK.
/// <reference types="node" preserve="true" />
export { z } from 'zod';
export { absolutePath } from '../../shared/absolute-path.js';
export type { NamedStream, StreamedEntry, StreamedFolder } from '../../shared/backup/sources.js';
export { aroundCommands, aroundCommandsConfig } from './around-commands.js';
export type * from './context.js';
export * from './dump.js';
export type * from './exec.js';
export { field } from './fields.js';
export { fileStream } from './file-stream.js';
export { API_VERSION, definePlugin } from './plugin.js';
export type { Content, Plugin, PluginFactory, Step } from './plugin.js';
export * from './server.js';
export * from './toolkit.js';
